#include "remarks.h"
#include "library.h"
#include <stdio.h>
#include <string.h>

_Thread_local bool is_in_ucx;
static char remark[300];

static ucs_log_func_rc_t keep(const char *file, unsigned line, const char *function,
                              ucs_log_level_t level, const ucs_log_component_config_t *component,
                              const char *format, va_list values)
{
    (void)file, (void)line, (void)function, (void)component;
    if (!is_in_ucx || (level != UCS_LOG_LEVEL_ERROR && level != UCS_LOG_LEVEL_WARN))
        return UCS_LOG_FUNC_RC_CONTINUE;
    if (!remark[0]) {
        vsnprintf(remark, sizeof remark, format, values);
        remark[strcspn(remark, "\n")] = '\0';
    }
    return UCS_LOG_FUNC_RC_STOP;
}

void remarks_start(void)
{
    static bool is_keeping;
    if (!is_keeping)
        ucs_log_push_handler(keep);
    is_keeping = true;
    remark[0] = '\0';
}

const char *first_remark(void)
{
    return remark;
}
