/* Counts words, most frequent first:  nhctl submit jobs/wordcount.c IN OUT */
#include <nohassle.h>
#include <stdio.h>

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: wordcount IN OUT\n", stderr);
        return 2;
    }
    nh_session *session = nh_open();
    nh_frame *lines = nh_read_text(session, argv[1]);
    nh_frame *words = nh_flat_map(lines, "words(value) AS word");
    nh_frame *counts = nh_reduce_by_key(words, "word", "count(*) AS count");
    nh_persist(nh_sort(counts, "count DESC, word"), argv[2]);
    return nh_close(session);
}
