/* urls.c: see urls.h. */
#include "formats/urls.h"
#include <strings.h>

nh_status nh_local_path(const char **path, nh_error *err) {
    static const char *const local[] = {"file://localhost/", "file:///"};
    const char *text = *path;
    for (size_t i = 0; i < NH_COUNT_OF(local); i++) {
        if (strncasecmp(text, local[i], strlen(local[i])) == 0) {
            *path += strlen(local[i]) - 1;
            return NH_OK;
        }
    }
    /* The rest of a URL may hold a password, so no message shows it. */
    if (strncasecmp(text, "file://", strlen("file://")) == 0)
        return nh_fail(err, "UNSUPPORTED_PATH", "a \"file\" URL cannot name a host; write file:///PATH");
    const char *slash = strchr(text, '/');
    if (!slash || slash == text || slash[-1] != ':')
        return NH_OK;
    if (strncasecmp(text, "file:/", strlen("file:/")) == 0)
        *path = slash;
    else if (slash[1] == '/' || strncmp(text, "dbfs:/", strlen("dbfs:/")) == 0 ||
             strncmp(text, "hdfs:/", strlen("hdfs:/")) == 0)
        return nh_fail(err, "UNSUPPORTED_PATH", "the URL scheme \"%.*s\" is not supported; give a local path",
                       (int)strcspn(text, ":"), text);
    return NH_OK;
}
