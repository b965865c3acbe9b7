/* text.h: files of UTF-8 lines, as one string column. */
#pragma once
#include "formats/format.h"

extern const nh_format nh_format_text;
