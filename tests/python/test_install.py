"""Installs the package into new environments, and runs the manual's Python there."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import rk

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= {"RK_CUDA": "OFF", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    environment["SKBUILD_CMAKE_BUILD_TYPE"] = "None"  # unoptimised, which builds much sooner
    environment |= options.pop("env", {})
    done = subprocess.run(command, env=environment, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def commit_working_tree(repository):
    """Makes a repository of the files as they are now, and leaves the checkout's own alone."""
    run("git", "init", "--quiet", "--bare", repository)
    git = ["git", f"--git-dir={repository}", f"--work-tree={ROOT}"]
    run(*git, "add", "--all", cwd=ROOT)
    author = ["-c", "user.name=test", "-c", "user.email=test@invalid", "-c", "commit.gpgSign=false"]
    run(*git, *author, "commit", "--quiet", "--no-verify", "--message=The working tree", cwd=ROOT)
    return f"git+{repository.as_uri()}@{run(*git, 'rev-parse', 'HEAD').strip()}"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text(), re.M | re.S)


def check_pages(environment, folder):
    """A page's Python is one program. Its C is under the name on its first line, or is actors.c."""
    pages = [Path("README.md"), *(page.relative_to(ROOT) for page in ROOT.glob("docs/*.md"))]
    pages = [page for page in pages if blocks(page, "python")]
    assert Path("docs/python.md") in pages
    for page in pages:
        place = folder / page.stem
        place.mkdir(parents=True)
        for block in blocks(page, "c"):
            named = re.match(r"/\* (\w+\.[ch]) \*/", block)
            if named or "RK_MODULE(" in block:
                (place / (named[1] if named else "actors.c")).write_text(block)
        (place / "main.py").write_text("\n".join(blocks(page, "python")))
        cache = {"RK_CACHE_DIR": str(folder / "cache")}
        run(environment / "bin" / "python", "-W", "error", "main.py", cwd=place, env=cache)


def test_from_a_git_url_and_from_a_wheel(tmp_path):
    def install(name, what):
        environment = tmp_path / name
        run(sys.executable, "-m", "venv", "--without-pip", environment)
        pip = [sys.executable, "-m", "pip", "--python", environment / "bin" / "python"]
        run(*pip, "install", "--no-compile", f"--cache-dir={tmp_path / 'pip'}", what)
        check_pages(environment, tmp_path / f"{name}-pages")
        assert rk.__version__ in run(environment / "bin" / "rkctl", "--version")

    install("from-git", commit_working_tree(tmp_path / "rk.git"))
    # pip keeps the wheel that it builds from a commit.
    (wheel,) = tmp_path.glob(f"pip/wheels/**/rk_runtime-{rk.__version__}-*.whl")
    # Without these a module still builds, and only an OpenCL device would refuse it.
    opencl = {
        f"rk/include/rk/{path.relative_to(ROOT)}" for path in ROOT.glob("device/opencl/**/*.h")
    }
    with zipfile.ZipFile(wheel) as archive:
        assert opencl and opencl <= set(archive.namelist())
    install("from-wheel", wheel)
