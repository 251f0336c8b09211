/* library.h: UCX's headers. Newer ones are written in GNU C and draw warnings, which show where an
 * MPI's compiler names their folder with -I. */
#pragma once
#pragma GCC system_header
#define asm __asm__
#define typeof __typeof__
#include <ucp/api/ucp.h>
#include <ucs/debug/log_def.h>
