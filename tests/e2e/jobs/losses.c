/* losses KEYS: spreads numbers over partitions, and writes them to "out". The last partition's task kills its worker
 * if it can remove the file "deadly". KEYS is "random" or "fixed". */
#define _GNU_SOURCE
#include <nohassle.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PARTITIONS = 8 };

NH_MAP(draw, (int64_t id), (int64_t key)) { nh_emit(id + arc4random()); }
NH_MAP(copy, (int64_t id), (int64_t key)) { nh_emit(id); }

NH_FILTER(kill_worker, (int64_t part)) {
    char path[4096];
    snprintf(path, sizeof path, "%s/deadly", getenv("E2E_TEST_FOLDER"));
    if (part == PARTITIONS - 1 && unlink(path) == 0 && kill(getppid(), SIGKILL) == 0)
        pause();
    return true;
}

int main(int argc, char **argv) {
    nh_session *session = nh_open();
    nh_frame *rows = nh_sql(session, "SELECT id FROM range(0, 1000, 1, 8)");
    rows =
        strcmp(argv[argc - 1], "random") == 0 ? nh_with_column(rows, "key", draw) : nh_with_column(rows, "key", copy);
    rows = nh_with_column(nh_repartition(rows, PARTITIONS, "key"), "part", "bigint(spark_partition_id())");
    nh_write_text(nh_map(nh_filter(rows, kill_worker), "string(id)"), "out");
    return nh_close(session);
}
