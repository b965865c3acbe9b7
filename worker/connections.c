/* connections.c: a small pool for each login. */
#include "worker/connections.h"
#include "wire/monitor.h"

/* Enough to keep a server's cores busy, and few beside its usual limit of 100. */
enum { MOST_CONNECTIONS = 8 };
enum { PATIENCE_MS = 50 };

typedef struct {
    nh_connection *idle[MOST_CONNECTIONS];
    size_t idle_count;
    size_t count, most; /* Idle, in use, or being made. */
    /* The first is made alone: a server with room for one may refuse all that come at once. */
    bool has_connected;
} pool;

struct nh_connections {
    nh_logins logins;
    nh_monitor monitor;
    pool *pools;
};

static void close_all(void *object) {
    nh_connections *all = object;
    for (pool *one = all->pools; one < all->pools + all->logins.count; one++)
        for (size_t i = 0; i < one->idle_count; i++)
            one->idle[i]->driver->close(one->idle[i]);
}

nh_status nh_connections_new(nh_arena *arena, nh_logins logins, nh_connections **out, nh_error *err) {
    nh_connections *all;
    NH_NEW(arena, all, 1, err);
    NH_NEW(arena, all->pools, logins.count, err);
    all->logins = logins;
    for (size_t i = 0; i < logins.count; i++)
        all->pools[i].most = 1;
    all->monitor = NH_MONITOR_INITIAL;
    *out = all;
    return nh_arena_defer(arena, close_all, all, err);
}

/* Gives an idle connection, or NULL and the right to make one. */
static nh_status await_turn(nh_connections *all, pool *one, nh_patience patience, nh_connection **out, nh_error *err) {
    nh_status status = NH_OK;
    nh_lock(&all->monitor);
    while (status == NH_OK && one->idle_count == 0 && one->count >= one->most) {
        nh_wait(&all->monitor, nh_now_ms() + PATIENCE_MS);
        status = patience.check(patience.context, err);
    }
    if (status == NH_OK) {
        *out = one->idle_count > 0 ? one->idle[--one->idle_count] : NULL;
        one->count += !*out;
    }
    nh_unlock(&all->monitor);
    return status;
}

static void note_connected(nh_connections *all, pool *one) {
    nh_lock(&all->monitor);
    one->most = one->has_connected ? one->most : MOST_CONNECTIONS;
    one->has_connected = true;
    nh_notify(&all->monitor);
    nh_unlock(&all->monitor);
}

/* Says whether the job can make do with the connections that it has, as when the server is full. */
static bool note_failure(nh_connections *all, pool *one, const nh_error *error) {
    nh_lock(&all->monitor);
    bool makes_do = --one->count > 0 && nh_error_is(error, "WAREHOUSE_LOGIN_FAILED");
    one->most = makes_do ? one->count : one->most;
    nh_notify(&all->monitor);
    nh_unlock(&all->monitor);
    return makes_do;
}

nh_status nh_connections_take(nh_connections *all, size_t login, nh_patience patience, nh_connection **out,
                              nh_error *err) {
    if (!all || login >= all->logins.count)
        return nh_fail(err, "CORRUPT_DATA", "a query names a login that its job does not have");
    const nh_driver *driver;
    NH_TRY(nh_driver_find(all->logins.items[login].driver, &driver, err));
    for (;;) {
        NH_TRY(await_turn(all, &all->pools[login], patience, out, err));
        if (*out && driver->is_usable(*out)) {
            driver->set_patience(*out, patience);
            return NH_OK;
        }
        if (*out)
            driver->close(*out);
        if (driver->join(all->logins.items[login].settings, patience, out, err) == NH_OK) {
            note_connected(all, &all->pools[login]);
            return NH_OK;
        }
        if (!note_failure(all, &all->pools[login], err))
            return NH_FAILED;
    }
}

void nh_connections_give_back(nh_connections *all, size_t login, nh_connection *connection) {
    pool *one = &all->pools[login];
    connection->driver->set_patience(connection, (nh_patience){0});
    nh_lock(&all->monitor);
    one->idle[one->idle_count++] = connection;
    nh_notify(&all->monitor);
    nh_unlock(&all->monitor);
}
