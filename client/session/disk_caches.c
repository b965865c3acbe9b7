/* disk_caches.c: see disk_caches.h. */
#include "session/disk_caches.h"

static bool awaits_refresh(const nh_disk_caches *caches, const nh_relation *cache) {
    return cache->disk_cache.refresh && !nh_map_get(&caches->refreshed, (uintptr_t)cache);
}

nh_status nh_disk_caches_recipe(const nh_disk_caches *caches, const nh_relation *relation, nh_arena *arena,
                                nh_recipe *out, nh_error *err) {
    NH_TRY(nh_recipe_of(&caches->sources, relation, arena, out, err));
    for (size_t i = 0; i < out->upstream_count; i++)
        if (awaits_refresh(caches, out->upstream[i].relation))
            out->doubt = "a cache before it is to be refreshed";
    return NH_OK;
}

/* Names may differ: that of rand() holds its seed. */
static bool has_types(const nh_disk_cache *cache, nh_columns columns) {
    const nh_type *schema = cache->schemas[0];
    bool same = schema->field_count == columns.count;
    for (size_t i = 0; same && i < columns.count; i++)
        same = schema->fields[i].type == columns.items[i].type;
    for (size_t i = 1; same && i < cache->manifest.part_count; i++)
        same = cache->schemas[i] == schema;
    return same;
}

typedef struct {
    nh_recipe recipe;
    nh_disk_cache cache;
    const char *miss;
} verdict;

static nh_status consult(const nh_disk_caches *caches, const nh_relation *relation, nh_arena *arena,
                         nh_cache_access access, verdict *out, nh_error *err) {
    NH_TRY(nh_disk_caches_recipe(caches, relation->input, arena, &out->recipe, err));
    if (awaits_refresh(caches, relation))
        out->recipe.doubt = "it is to be refreshed";
    return nh_cache_consult(arena, access, &out->recipe, &out->cache, &out->miss, err);
}

bool nh_disk_cache_has_types(nh_disk_caches *caches, const nh_relation *relation, nh_columns columns) {
    nh_arena arena = nh_arena_empty(NULL);
    nh_cache_access access = {.path = relation->disk_cache.path};
    verdict found;
    nh_error ignored;
    bool fits = consult(caches, relation, &arena, access, &found, &ignored) == NH_OK && !found.miss &&
                has_types(&found.cache, columns);
    nh_arena_free(&arena);
    return fits;
}

static nh_status replace_with_scan(const nh_cache_user *user, const nh_disk_cache *cache, const nh_plan **plan,
                                   nh_error *err) {
    nh_columns columns = (*plan)->columns;
    size_t *positions;
    NH_TAKE(user->planner->arena, positions, columns.count, err);
    for (size_t i = 0; i < columns.count; i++)
        positions[i] = i;
    nh_dataset parts = {.format = &nh_format_cache,
                        .files = cache->parts,
                        .file_count = cache->manifest.part_count,
                        .schema = cache->schemas[0]};
    nh_plan draft = {.kind = NH_PLAN_SCAN, .scan = {.dataset = parts, .positions = positions, .columns = columns}};
    return nh_plan_make(user->planner, &draft, plan, err);
}

static nh_status lease(const nh_cache_user *user, const nh_relation *relation, const nh_disk_cache *cache,
                       const nh_plan **plan, nh_error *err) {
    nh_arena *arena = &user->leases->arena;
    NH_TRY(nh_check_allocated(cache = nh_arena_copy(arena, cache, sizeof *cache), err));
    NH_TRY(nh_map_put(arena, &user->leases->opened, (uintptr_t)relation, cache, err));
    return replace_with_scan(user, cache, plan, err);
}

static nh_status note_contents(nh_cache_leases *leases, nh_recipe *recipe, nh_error *err) {
    for (size_t i = 0; i < recipe->upstream_count; i++) {
        const nh_disk_cache *read = nh_map_get(&leases->opened, (uintptr_t)recipe->upstream[i].relation);
        if (read)
            NH_TRY(nh_check_allocated(recipe->upstream[i].content =
                                          nh_arena_printf(&leases->arena, "%s", nh_cache_content(&read->manifest).text),
                                      err));
    }
    return NH_OK;
}

/* `input` is ready to run. Another job may put its own rows there before these are opened; then *plan is the input. */
static nh_status fill(const nh_cache_user *user, const nh_relation *relation, nh_cache_access access, verdict *found,
                      const nh_plan *input, const nh_plan **plan, nh_error *err) {
    nh_arena *arena = &user->leases->arena;
    const char *fingerprint;
    NH_TRY(note_contents(user->leases, &found->recipe, err));
    NH_TRY(nh_recipe_fingerprint(arena, &found->recipe, &fingerprint, err));
    const nh_option options[] = {{"holds", "rows"}, {"fingerprint", fingerprint}};
    nh_write output = {.format = &nh_format_cache,
                       .options = {options, NH_COUNT_OF(options)},
                       .path = access.path,
                       .mode = NH_WRITE_OVERWRITE};
    const nh_plan *write;
    NH_TRY(
        nh_plan_make(user->planner, &(nh_plan){.kind = NH_PLAN_WRITE, .input = input, .write = output}, &write, err));
    NH_TRY(user->write(user->context, write));
    if (relation->disk_cache.refresh)
        NH_TRY(nh_map_put(user->caches->arena, &user->caches->refreshed, (uintptr_t)relation, relation, err));
    NH_TRY(nh_cache_hold(arena, access, &found->cache, err));
    if (strcmp(found->cache.manifest.fingerprint, fingerprint) == 0 && has_types(&found->cache, input->columns))
        return lease(user, relation, &found->cache, plan, err);
    *plan = input;
    return NH_OK;
}

static nh_status read_or_fill(const nh_cache_user *user, const nh_relation *relation, nh_cache_access access,
                              const nh_plan **plan, nh_error *err) {
    verdict found;
    NH_TRY(consult(user->caches, relation, &user->leases->arena, access, &found, err));
    if (!found.miss && !has_types(&found.cache, (*plan)->columns)) {
        if (found.recipe.is_provisional)
            return nh_fail(err, "TYPE_WIDENED", "the cache \"%s\" has other types than a sample", access.path);
        found.miss = "the types of its columns have changed";
    }
    if (user->explanation)
        nh_bytes_printf(user->explanation, "cache \"%s\": %s%s\n", access.path,
                        found.miss ? "miss, since " : "hit, so the steps before it do not run",
                        found.miss ? found.miss : "");
    if (!found.miss)
        return lease(user, relation, &found.cache, plan, err);
    const nh_plan *input = (*plan)->input;
    NH_TRY(user->prepare(user->context, &input));
    if (access.tidies)
        return fill(user, relation, access, &found, input, plan, err);
    *plan = input;
    return NH_OK;
}

nh_status nh_use_disk_cache(const nh_cache_user *user, const nh_relation *relation, const nh_plan **plan,
                            nh_error *err) {
    const nh_disk_cache *opened = nh_map_get(&user->leases->opened, (uintptr_t)relation);
    if (opened)
        return replace_with_scan(user, opened, plan, err);
    nh_cache_access access = {.path = relation->disk_cache.path,
                              .tidies = !user->explanation && !user->caches->never_writes};
    if (relation->input)
        return read_or_fill(user, relation, access, plan, err);
    nh_disk_cache cache;
    NH_TRY(nh_cache_hold(&user->leases->arena, access, &cache, err));
    if (cache.schemas[0] != relation->disk_cache.schema || !has_types(&cache, (*plan)->columns))
        return nh_fail(err, "FILE_CHANGED", "the cache \"%s\" has other columns than when the frame was made",
                       access.path);
    return lease(user, relation, &cache, plan, err);
}

static nh_status find_schema(nh_arena *scratch, const char *path, const nh_type **out, nh_error *err) {
    nh_disk_cache cache;
    NH_TRY(nh_disk_cache_open(scratch, path, &cache, err));
    *out = cache.schemas[0];
    for (size_t i = 0; i < cache.manifest.part_count; i++)
        if (cache.schemas[i] != *out || ((*out)->field_count == 1 && (*out)->fields[0].type->kind == NH_OBJECT))
            return nh_fail(err, "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
                           "the items in the cache \"%s\" are not of one plain type; read it as a pipeline", path);
    return NH_OK;
}

nh_status nh_disk_cache_relation(nh_arena *arena, const nh_relation *input, const char *path, bool refresh,
                                 const nh_relation **out, nh_error *err) {
    nh_relation draft = {.kind = input ? NH_RELATION_DISK_CACHE : NH_RELATION_READ_CACHE,
                         .input = input,
                         .disk_cache = {.refresh = refresh}};
    NH_TRY(nh_cache_path(arena, path, &draft.disk_cache.path, err));
    nh_arena scratch = nh_arena_empty(NULL);
    nh_status status = input ? NH_OK : find_schema(&scratch, draft.disk_cache.path, &draft.disk_cache.schema, err);
    nh_arena_free(&scratch);
    return status == NH_OK ? nh_relation_make(arena, &draft, out, err) : status;
}
