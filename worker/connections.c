/* connections.c: a small pool for each login. */
#include "worker/connections.h"
#include "base/secret.h"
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

/* The login as one text, in which no two logins look alike. */
static nh_status spell_login(nh_arena *arena, const nh_login *login, nh_slice *out, nh_error *err) {
    size_t size = strlen(login->driver) + 1;
    for (const nh_option *item = login->settings.items; item < login->settings.items + login->settings.count; item++)
        size += strlen(item->name) + strlen(item->value) + 2;
    char *text;
    NH_TRY(nh_arena_take_secret(arena, size, &text, err));
    *out = (nh_slice){text, size};
    text = stpcpy(text, login->driver) + 1;
    for (const nh_option *item = login->settings.items; item < login->settings.items + login->settings.count; item++)
        text = stpcpy(stpcpy(text, item->name) + 1, item->value) + 1;
    return NH_OK;
}

void nh_spare_connection_close(nh_spare_connection *spare) {
    if (spare->connection)
        spare->connection->driver->close(spare->connection);
    nh_arena_free(&spare->arena);
    *spare = (nh_spare_connection){0};
}

void nh_connections_spare(nh_connections *all, nh_spare_connection *spare) {
    nh_error err;
    nh_lock(&all->monitor);
    for (pool *one = all->pools; one < all->pools + all->logins.count; one++) {
        if (one->idle_count == 0)
            continue;
        nh_spare_connection_close(spare);
        if (spell_login(&spare->arena, &all->logins.items[one - all->pools], &spare->login, &err) == NH_OK) {
            spare->connection = one->idle[--one->idle_count];
            one->count--;
        }
    }
    nh_unlock(&all->monitor);
}

void nh_connections_adopt(nh_connections *all, nh_spare_connection *spare) {
    for (size_t i = 0; spare->connection && i < all->logins.count; i++) {
        nh_slice login;
        nh_error err;
        if (spell_login(&spare->arena, &all->logins.items[i], &login, &err) == NH_OK &&
            login.size == spare->login.size && memcmp(login.data, spare->login.data, login.size) == 0) {
            all->pools[i] = (pool){.idle = {spare->connection},
                                   .idle_count = 1,
                                   .count = 1,
                                   .most = MOST_CONNECTIONS,
                                   .has_connected = true};
            spare->connection = NULL;
        }
    }
    if (all->logins.count > 0)
        nh_spare_connection_close(spare);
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
