/* police.h: the limits that NNG's HTTP server lacks. It does not show its connections, but they are the only ones of
 * their process, so we find them among its descriptors. */
#pragma once

/* Lowers this process's priority and its limit on descriptors. */
void nh_http_restrain_process(void);
/* Forever drops connections that are idle or send too much, and the idlest ones when there are too many. */
_Noreturn void nh_http_police_connections(void);
