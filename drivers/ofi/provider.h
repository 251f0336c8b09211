/* provider.h: from the options "provider", "domain" and "if" to one of libfabric's offers. */
#pragma once
#include <rdma/fabric.h>
#include <skampi/driver.h>

/* For fi_freeinfo; NULL once the link has ended. `spans`: some pair of peers is on two hosts. */
struct fi_info *choose_provider(struct link *link, bool spans);
