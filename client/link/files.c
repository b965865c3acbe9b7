/* files.c: see files.h. */
#include "link/files.h"
#include "link/output/commit.h"
#include "wire/codec.h"

struct nh_job_files {
    nh_arena arena;
    nh_staging *staging;
    size_t root_count;
    const nh_written_parts *parts;
};

nh_status nh_job_files_open(const nh_job *job, nh_job_files **out, nh_error *err) {
    nh_job_files *files = nh_allocate(NULL, sizeof *files);
    NH_TRY(nh_check_allocated(files, err));
    *files = (nh_job_files){.root_count = job->root_count};
    if (nh_staging_open(job, &files->staging, err) != NH_OK) {
        nh_job_files_close(files);
        return NH_FAILED;
    }
    *out = files;
    return NH_OK;
}

void nh_job_files_pack(const nh_job_files *files, nh_packer *request) {
    nh_pack_staging(request, nh_staging_folders(files->staging), files->root_count);
}

/* Whether the path names a file that lies directly in the folder, which may be NULL. */
static bool is_inside(const char *folder, const char *path) {
    const char *slash = strrchr(path, '/');
    return folder && slash && (size_t)(slash - path) == strlen(folder) && memcmp(path, folder, strlen(folder)) == 0 &&
           slash[1] != '.' && slash[1] != '\0';
}

nh_status nh_job_files_accept_parts(nh_job_files *files, nh_unpacker *news, nh_error *err) {
    size_t root_count;
    news->arena = &files->arena;
    const nh_written_parts *parts = nh_unpack_parts(news, &root_count);
    news->failed |= root_count != files->root_count;
    for (size_t root = 0; !news->failed && root < root_count; root++)
        for (size_t i = 0; i < parts[root].count; i++)
            news->failed |= !is_inside(nh_staging_folders(files->staging)[root], parts[root].paths[i]);
    files->parts = parts;
    return nh_unpacker_check(news, err);
}

nh_status nh_job_files_commit(nh_job_files *files, nh_error *err) {
    return nh_staging_commit(files->staging, files->parts, err);
}

void nh_job_files_close(nh_job_files *files) {
    if (!files)
        return;
    nh_staging_close(files->staging);
    nh_arena_free(&files->arena);
    nh_free(files);
}
