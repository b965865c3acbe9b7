/* greedy.h: a quick first try for a pattern that is a row of sets with greedy repeats, as those for logs are. Letting
 * each set take all it can is the first thing that a backtracking engine does, so if that fits, it is the match. */
#pragma once
#include "functions/tokenizer.h"

enum { NH_GREEDY_MOST_STEPS = 64 };

typedef struct {
    nh_byte_class set; /* Its ASCII members. */
    size_t fewest, most;
} nh_greedy_step;

typedef struct {
    bool is_whole; /* The steps are all that the pattern says. */
    bool must_end; /* At the subject's end. */
    size_t step_count;
    nh_greedy_step steps[NH_GREEDY_MOST_STEPS];
} nh_greedy;

/* Tries at the start of a padded subject, and writes where each step starts and then where the last one ends. False
 * decides nothing: it takes backtracking, another start, or a look at a character beyond ASCII. */
typedef bool nh_greedy_matcher(const nh_greedy *pattern, nh_slice text, size_t *offsets);
nh_greedy_matcher *nh_greedy_matcher_for_cpu(void);
