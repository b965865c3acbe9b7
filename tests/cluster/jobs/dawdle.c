/* Runs a query with a slow function before and after it. The arguments are those of write_command in workload.py. */
#include <nohassle.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

NH_MAP(dawdle, (int64_t id, int64_t pause_ms), (int64_t same)) {
    if (pause_ms > 0 && id % 1000 == 0)
        usleep((useconds_t)pause_ms * 1000);
    nh_emit(id);
}

static nh_frame *slow_down(nh_frame *frame, const char *pause_ms) {
    return nh_drop(nh_with_column(nh_with_column(frame, "pause_ms", pause_ms), "id", dawdle), "pause_ms");
}

static void print(nh_frame *frame) {
    for (nh_rows *rows = nh_collect(frame); nh_next(rows);) {
        for (size_t i = 0; i < 4; i++)
            printf("%.*s%c", NH_STR_ARGS(nh_get_str(rows, i)), i < 3 ? ',' : '\n');
    }
}

int main(int argc, char **argv) {
    if (argc != 8)
        return 2;
    const char *pause_ms = argv[3], *kind = argv[4], *target = argv[5];
    char mode[32], keys[32];
    snprintf(mode, sizeof mode, "mode=%s", argv[6]);
    snprintf(keys, sizeof keys, "partitionBy=%s", argv[7]);
    const char *partitioning = *argv[7] ? keys : NULL;

    nh_session *session = nh_open();
    nh_view(slow_down(nh_sql(session, argv[1]), pause_ms), "events");
    nh_frame *result = slow_down(nh_sql(session, argv[2]), pause_ms);
    if (strcmp(kind, "rows") == 0)
        print(result);
    else if (strcmp(kind, "table") == 0)
        nh_save_table(result, target, argv[6]);
    else if (strcmp(kind, "csv") == 0)
        nh_write_csv(result, target, mode, partitioning);
    else if (strcmp(kind, "json") == 0)
        nh_write_json(result, target, mode, partitioning);
    else
        nh_write_parquet(result, target, mode, partitioning);
    return nh_close(session);
}
