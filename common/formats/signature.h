/* signature.h: names the kind of a file that cannot be read as text, for a better message. */
#pragma once
#include "base/file.h"

/* Fails with UNSUPPORTED_FILE if the source starts as a compressed, binary or UTF-16 file does. A few signatures are
 * plain letters, so ask only about a file that has proved unreadable. */
NH_MUST_USE nh_status nh_check_signature(nh_source *source, nh_error *err);
/* Fails so only for UTF-16, which without its byte-order mark may also be valid UTF-8. */
NH_MUST_USE nh_status nh_refuse_wide_text(nh_source *source, nh_error *err);
