/* A real Prometheus, on loopback and in the test's folder, scrapes rkctl. */
#include <signal.h>

#include "samples.h"

TestSuite(prometheus, .init = stats_folder_make, .fini = stats_folder_remove);

#define LISTENING "\"Listening on\" address="

static char url[128];

/* The manual's block of YAML that begins with `first_word`, for the caller to free. */
static char *yaml_of_manual(const char *first_word)
{
    char opening[64];
    snprintf(opening, sizeof opening, "```yaml\n%s", first_word);
    const char *block = strstr(read_file(MANUAL), opening);
    cr_assert_not_null(block);
    block = strchr(block, '\n');
    return strndup(block, (size_t)(strstr(block, "```") - block));
}

/* It gets the manual's alerts, and would not start if one were malformed. */
static struct child start_prometheus(const char *target)
{
    char *alerts = yaml_of_manual("groups:"), config[512];
    write_file(scratch_path("alerts.yml").text, alerts);
    free(alerts);
    snprintf(config, sizeof config,
             "global: { scrape_interval: 1s, evaluation_interval: 1s }\n"
             "rule_files: [alerts.yml]\n"
             "scrape_configs: [{ job_name: rk, static_configs: [{ targets: ['%s'] }] }]\n",
             target);
    struct path config_path = scratch_path("prometheus.yml"), data_path = scratch_path("data");
    write_file(config_path.text, config);
    struct child child =
        start_program("", "prometheus", "--config.file", config_path.text, "--storage.tsdb.path",
                      data_path.text, "--web.listen-address", "127.0.0.1:0");
    const char *log;
    WAIT_UNTIL(strstr(log = written_to(child.errors), LISTENING) && strstr(log, "Server is ready"));
    log = strstr(written_to(child.errors), LISTENING) + strlen(LISTENING);
    snprintf(url, sizeof url, "http://%.*s/api/v1/query", (int)strcspn(log, " \n"), log);
    return child;
}

/* The value of the query's one result, or NAN. */
static double query(const char *expression)
{
    char field[512];
    snprintf(field, sizeof field, "query=%s", expression);
    struct outcome run = run_program("", "curl", "--disable", "--silent", "--noproxy", "*",
                                     "--data-urlencode", field, url);
    cr_assert_str_eq(text_at(run.json, "status"), "success", "%s: %s", expression, run.out);
    json_t *results = json_at(run.json, "data.result");
    return json_array_size(results) == 1 ? strtod(text_at(results, "0.value.1"), NULL) : NAN;
}

static void await_result(const char *expression)
{
    WAIT_UNTIL(!isnan(query(expression)) || (sleep_ns(300 * MILLISECOND), false));
}

static void run_queries_of_manual(void)
{
    char *manual = strdup(read_file(MANUAL)), *rest = strstr(manual, "```promql\n");
    int queries = 0;
    cr_assert(rest && strsep(&rest, "\n"));
    for (char *line; (line = strsep(&rest, "\n")) && *line != '`';)
        if (*line && *line != '#')
            query(line), queries++;
    cr_expect_gt(queries, 0);
    free(manual);
}

Test(prometheus, it_scrapes_known_counts_and_a_quantile)
{
    require_program("prometheus");
    require_program("curl");
    struct rig rig = open_rig(&export_module, "slow",
                              &(struct rig_opts){ .runtime.name = "live",
                                                  .runtime.backend = RK_BACKEND_SIMD,
                                                  .actor.name = "q\"\\\n\xff" });
    exchange(&rig, 50, MILLISECOND);
    write_file(stats_path("broken").text, "not a stats file");
    await_publication("live");
    struct server server = start_server("0", NULL);
    struct child prometheus = start_prometheus(server.address);
    await_result("up == 1");

    cr_expect_eq(query("rk_actor_messages_processed_total{actor='q\"\\\\\\n\\\\xff'}"), 50);
    cr_expect_eq(query("sum(rk_actor_messages_dropped_total)"), 0);
    cr_expect_eq(query("rk_actor_processing_seconds_count"), 50);
    /* The handler takes 1.25 ms, and a busy machine lengthens only some calls. */
    double quantile = query("histogram_quantile(0.02, rk_actor_processing_seconds_bucket)");
    cr_expect(quantile > 0.001 && quantile <= 0.002, "%g", quantile);
    double stored = query("count({__name__=~'rk_.*'})");
    cr_expect_eq(stored, query("scrape_samples_scraped"), "some series came twice");
    await_result("ALERTS{alertname='RkRuntimeDown', runtime='broken'}");
    run_queries_of_manual();

    end_child(prometheus, SIGKILL);
    cr_expect_eq(end_child(server.child, SIGTERM).code, 0);
    MUST(rk_close(rig.runtime));
}
