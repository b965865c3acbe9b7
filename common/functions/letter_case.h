/* letter_case.h: Unicode's full case mappings of one character. Each fills `mapped` and returns how many it gave. */
#pragma once
#include "base/bytes.h"

enum { NH_MOST_MAPPED = 3 }; /* Characters from one; and bytes from one byte. */

/* Of the character at `offset`. A sigma depends on whether its neighbours have case, which languages judge apart. */
size_t nh_map_to_lower(nh_slice text, size_t offset, bool (*has_case)(int32_t), int32_t *mapped);
size_t nh_map_to_upper(int32_t character, int32_t *mapped);
size_t nh_map_to_title(int32_t character, int32_t *mapped);
