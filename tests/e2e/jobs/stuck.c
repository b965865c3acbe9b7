/* Makes the file "stuck" and then never ends, in `main` or in a `function`. */
#include <nohassle.h>
#include <stdio.h>
#include <string.h>

static void get_stuck(void) {
    FILE *sign = fopen("stuck", "w");
    if (sign)
        fclose(sign);
    for (volatile bool forever = true; forever;)
        continue;
}

NH_FILTER(never_returns, (int64_t id)) {
    get_stuck();
    return id;
}

int main(int argc, char **argv) {
    nh_session *session = nh_open();
    if (argc > 1 && strcmp(argv[1], "function") == 0)
        nh_persist(nh_filter(nh_range(session, 0, 10), never_returns), "out");
    else if (nh_count(nh_range(session, 0, 10)) == 10)
        get_stuck();
    return nh_close(session);
}
