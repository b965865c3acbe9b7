/* cached.c: keeps the lengths of the lines of "in" in the cache "kept", and prints them. The argument is keep, refresh
 * or read. */
#include <nohassle.h>
#include <stdio.h>
#include <string.h>

NH_MAP(measure, (nh_str value), (int64_t size)) { nh_emit((int64_t)value.size * 1); }

int main(int argc, char **argv) {
    nh_session *session = nh_open();
    const char *mode = argc > 1 ? argv[1] : "keep";
    nh_frame *sizes;
    if (strcmp(mode, "read") == 0) {
        sizes = nh_read_cache(session, "kept");
    } else {
        sizes = nh_map(nh_read_text(session, "in"), measure);
        sizes = strcmp(mode, "refresh") == 0 ? nh_refresh_at(sizes, "kept") : nh_cache_at(sizes, "kept");
    }
    for (nh_rows *rows = nh_collect(nh_cache(sizes)); nh_next(rows);)
        printf("%s ", nh_get_str(rows, 0).data);
    return nh_close(session);
}
