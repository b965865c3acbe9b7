/* large_group.c: calls a function in the task that collects a list of 60 MB. */
#include <nohassle.h>

NH_FILTER(has_items, (int64_t items)) { return items > 0; }

int main(void) {
    nh_session *session = nh_open();
    const char *items = "bigint(size(collect_list(repeat(string(id), 30000)) OVER ()))";
    nh_count(nh_filter(nh_with_column(nh_range(session, 0, 700), "items", items), has_items));
    return nh_close(session);
}
