#include "database.h"
#include <netinet/in.h>
#include <stdlib.h>
#include <unistd.h>

static const nh_driver *const driver = &nh_postgres_driver;

static const char *keyword(nh_options keywords, const char *name) {
    for (size_t i = keywords.count; i-- > 0;)
        if (strcmp(keywords.items[i].name, name) == 0)
            return keywords.items[i].value;
    return "";
}

static void urls_become_keywords(NH_UNUSED void **state) {
    static const char *const cases[][3] = {
        {"postgres://u:a%40b@h:1/d", "password", "a@b"},
        {"postgresql:///d?user=a@b", "user", "a@b"},
        {"postgresql://h/d?client_encoding=LATIN1", "client_encoding", "UTF8"},
        {"postgresql://h/d", "connect_timeout", "10"},
        {"postgresql://?service=shop", "connect_timeout", ""},
        {"jdbc:postgresql:d", "dbname", "d"},
        {"jdbc:postgresql://[::1]:1,h:2/d", "port", "1,2"},
        {"jdbc:postgresql://h/d?user=u&password=a+b%26=@&", "password", "a b&=@"},
        {"jdbc:postgresql://h/d?ssl=true", "sslmode", "verify-full"},
        {"jdbc:postgresql://h/d?sslmode=require&ssl", "sslmode", "require"},
        {"jdbc:postgresql://h/d?connectTimeout=3", "connect_timeout", "3"},
        {"jdbc:postgresql://h/d?options=-cx=1&currentSchema=a,%20b", "options", "-cx=1 -c search_path=a,\\ b"},
    };
    for (size_t i = 0; i < NH_COUNT_OF(cases); i++) {
        nh_options keywords;
        const nh_driver *found;
        assert_ok(nh_driver_for_url(cases[i][0], &found, &test_error));
        assert_ok(nh_pg_keywords(&test_arena, cases[i][0], (nh_options){0}, &keywords, &test_error));
        assert_string_equal(keyword(keywords, cases[i][1]), cases[i][2]);
    }
}

static void errors_quote_no_part_of_a_password(NH_UNUSED void **state) {
    static const char *const urls[] = {
        "postgresql://u:hush%zz@h/d",
        "postgresql://u:a@hush@h/d",
        "postgresql://u:hush/hush@h/d",
        "postgresql://u:hush",
        "postgresql://u:hush@[h/d",
        "postgresql:u:hush@h",
        "postgresql://h/d?password=a&hush",
        "jdbc:postgresql://h/d?password=a&hush",
        "jdbc:postgresql://h/d?password=hush%",
        "jdbc:postgresql://u:hush?hush@h/d",
    };
    nh_options keywords;
    for (size_t i = 0; i < NH_COUNT_OF(urls); i++) {
        assert_fails(nh_pg_keywords(&test_arena, urls[i], (nh_options){0}, &keywords, &test_error),
                     "INVALID_WAREHOUSE_URL");
        assert_null(strstr(test_error.message, "hush"));
    }
    assert_fails(
        nh_pg_keywords(&test_arena, "jdbc:postgresql:d?socketFactory=x", (nh_options){0}, &keywords, &test_error),
        "UNSUPPORTED_OPTION");
    assert_message_has("\"socketFactory\"");
    const nh_driver *found;
    assert_fails(nh_driver_for_url("mysql://u:hush@h", &found, &test_error), "UNSUPPORTED_WAREHOUSE");
    assert_null(strstr(test_error.message, "hush"));
}

static nh_status try_with(const char *name, const char *value, nh_patience patience) {
    nh_connection *connection;
    return driver->connect(database_url, (nh_options){&(nh_option){name, value}, 1}, patience, &connection,
                           &test_error);
}

static nh_status have_no_patience(NH_UNUSED void *context, nh_error *err) {
    return nh_fail(err, "CANCELLED", "enough");
}

static void failures_to_connect_differ(NH_UNUSED void **state) {
    assert_fails(try_with("password", "hush", (nh_patience){0}), "WAREHOUSE_LOGIN_FAILED");
    assert_message_has("password authentication failed");

    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int silent = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(silent, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(getsockname(silent, (struct sockaddr *)&address, &(socklen_t){sizeof address}), 0);
    const char *port = text_of("%d", ntohs(address.sin_port));
    assert_fails(try_with("port", port, (nh_patience){0}), "WAREHOUSE_UNREACHABLE");
    assert_message_has("refused");
    assert_int_equal(listen(silent, 1), 0);
    assert_fails(try_with("port", port, (nh_patience){.check = have_no_patience}), "CANCELLED");
    close(silent);
}

static void joining_uses_only_the_login(NH_UNUSED void **state) {
    static const char *const variables[][2] = {{"PGHOSTADDR", "not an address"},
                                               {"PGOPTIONS", "-c no_such=1"},
                                               {"PGSSLMODE", "require"},
                                               {"PGUSER", "nobody"},
                                               {"PGREQUIRESSL", "1"},
                                               {"PGTARGETSESSIONATTRS", "standby"},
                                               {"PGPASSWORD", NULL}};
    nh_options login;
    nh_connection *joined;
    assert_ok(driver->login(database, &test_arena, &login, &test_error));
    for (size_t i = 0; i < NH_COUNT_OF(variables); i++)
        setenv(variables[i][0], variables[i][1] ? variables[i][1] : keyword(login, "password"), 1);
    assert_ok(driver->join(login, (nh_patience){0}, &joined, &test_error));
    driver->close(joined);
    *(char *)keyword(login, "password") = '\0';
    assert_fails(driver->join(login, (nh_patience){0}, &joined, &test_error), "WAREHOUSE_LOGIN_FAILED");
    for (size_t i = 0; i < NH_COUNT_OF(variables); i++)
        unsetenv(variables[i][0]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_become_keywords),
        cmocka_unit_test(errors_quote_no_part_of_a_password),
        cmocka_unit_test(failures_to_connect_differ),
        cmocka_unit_test(joining_uses_only_the_login),
    };
    return cmocka_run_group_tests(tests, create_database, drop_database);
}
