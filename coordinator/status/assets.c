/* assets.c: see assets.h. */
#include "coordinator/status/assets.h"

#define SCRIPT "text/javascript; charset=utf-8"

#define FOR_EACH_ASSET(X)                                                                                              \
    X(index_html, "/", "index.html", "text/html; charset=utf-8")                                                       \
    X(style_css, "/style.css", "style.css", "text/css; charset=utf-8")                                                 \
    X(icon_svg, "/icon.svg", "icon.svg", "image/svg+xml")                                                              \
    X(app_js, "/app.js", "app.js", SCRIPT)                                                                             \
    X(cluster_js, "/cluster.js", "cluster.js", SCRIPT)                                                                 \
    X(dom_js, "/dom.js", "dom.js", SCRIPT)                                                                             \
    X(format_js, "/format.js", "format.js", SCRIPT)                                                                    \
    X(graph_js, "/graph.js", "graph.js", SCRIPT)                                                                       \
    X(job_js, "/job.js", "job.js", SCRIPT)                                                                             \
    X(parts_js, "/parts.js", "parts.js", SCRIPT)                                                                       \
    X(timeline_js, "/timeline.js", "timeline.js", SCRIPT)

#define EMBED(name, path, file, type)                                                                                  \
    __asm__(".pushsection .rodata\nnh_" #name ":\n.incbin \"" NH_PAGE_FOLDER "/" file "\"\n.byte 0\n.popsection");     \
    extern const char nh_##name[] __attribute__((visibility("hidden")));
FOR_EACH_ASSET(EMBED)

#define LIST(name, path, file, type) {path, type, nh_##name},
static const nh_asset assets[] = {FOR_EACH_ASSET(LIST)};

const nh_asset *nh_asset_find(const char *path) {
    for (size_t i = 0; i < NH_COUNT_OF(assets); i++)
        if (strcmp(path, assets[i].path) == 0)
            return &assets[i];
    return NULL;
}
