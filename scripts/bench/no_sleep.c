/* Preloaded into sockperf, which sleeps for two seconds before it measures. In that time the
 * machine often leaves the state that the launch before it saw. */
#include <unistd.h>

unsigned sleep(unsigned seconds)
{
    (void)seconds;
    return 0;
}
