#include <skampi/function.h>
#include <sys/resource.h>

FUNCTION(peak_memory, .doc = "The most bytes that this rank has held.", .returns = PARAM_INT64)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    call->result.integer = (int64_t)usage.ru_maxrss << 10;
}
