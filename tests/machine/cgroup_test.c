/* The CPU quota, read from made-up cgroup trees. */
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/machine.h"
#include "support/support.h"

static char root[PATH_MAX / 2];

static void make_root(void)
{
    snprintf(root, sizeof root, "%s/rk-cgroup-XXXXXX",
             getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    cr_assert(mkdtemp(root));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_root(void)
{
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TestSuite(cgroup, .init = make_root, .fini = remove_root);

static void put(const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    cr_assert(file && fputs(text, file) >= 0 && !fclose(file));
}

static uint32_t quota(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/membership", root);
    return rk_cgroup_cpus(path, root);
}

Test(cgroup, a_quota_is_rounded_up_to_whole_cpus)
{
    const struct {
        const char *text;
        uint32_t cpus;
    } limits[] = { { "200000 100000\n", 2 },
                   { "200001 100000\n", 3 },
                   { "1000 100000\n", 1 },
                   { "150000 50000\n", 3 },
                   { "max 100000\n", 0 },
                   { "100000 0\n", 0 },
                   { "", 0 } };
    put("membership", "0::/app\n");
    for (size_t at = 0; at < COUNT_OF(limits); at++) {
        put("app/cpu.max", limits[at].text);
        cr_assert_eq(quota(), limits[at].cpus, "for '%s'", limits[at].text);
    }
}

Test(cgroup, the_tightest_ancestor_sets_the_limit)
{
    put("membership", "0::/pods/pod/app\n");
    put("pods/cpu.max", "800000 100000\n");
    put("pods/pod/cpu.max", "300000 100000\n");
    put("pods/pod/app/cpu.max", "400000 100000\n");
    put("pods/other/cpu.max", "100000 100000\n");
    MUST_EQUAL(quota(), 3);
}

Test(cgroup, a_container_may_see_only_its_own_group_as_the_root)
{
    put("cpu.max", "500000 100000\n");
    put("membership", "0::/docker/1234\n");
    MUST_EQUAL(quota(), 5);
    put("membership", "0::/\n");
    MUST_EQUAL(quota(), 5);
}

Test(cgroup, version_1_is_read_from_the_cpu_controller_alone)
{
    put("membership", "5:cpuset:/other\n4:cpu,cpuacct:/app\n0::/\n");
    put("cpu/other/cpu.cfs_quota_us", "100000\n");
    put("cpu/other/cpu.cfs_period_us", "100000\n");
    put("cpu/app/cpu.cfs_period_us", "100000\n");
    put("cpu/app/cpu.cfs_quota_us", "250000\n");
    MUST_EQUAL(quota(), 3);
    put("cpu/app/cpu.cfs_quota_us", "-1\n");
    MUST_EQUAL(quota(), 0);
}

Test(cgroup, missing_or_garbled_files_mean_no_quota)
{
    put("cpu.max", "100000 100000\n");
    MUST_EQUAL(quota(), 0);
    put("membership", "nonsense\n\n1:cpu\n");
    MUST_EQUAL(quota(), 0);
}
