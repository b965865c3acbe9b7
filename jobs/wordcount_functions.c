/* The word count, with C functions for map and reduce:  nhctl submit jobs/wordcount_functions.c IN OUT */
#include <nohassle.h>
#include <stdio.h>

NH_FLAT_MAP(tokenise, (nh_str value), (nh_str word, int64_t count)) {
    nh_tokens tokens = nh_tokens_of(value, " \t\n\v\f\r");
    for (nh_str word; nh_next_token(&tokens, &word);)
        nh_emit(word, 1);
}

NH_REDUCE(add, (int64_t count)) { nh_emit(a.count + b.count); }

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: wordcount_functions IN OUT\n", stderr);
        return 2;
    }
    nh_session *session = nh_open();
    nh_frame *words = nh_flat_map(nh_read_text(session, argv[1]), tokenise);
    nh_frame *counts = nh_reduce_by_key(words, "word", add);
    nh_persist(nh_sort(counts, "count DESC, word"), argv[2]);
    return nh_close(session);
}
