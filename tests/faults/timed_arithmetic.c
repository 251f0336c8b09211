/* For the simulator, where computing takes no time: each step of the overlap measurements' work
 * takes a nanosecond. */
#include "fault.h"

void compute(int64_t steps)
{
    spin_us((double)steps / 1000);
}
