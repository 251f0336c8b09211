#pragma once

#define SKAMPI_VERSION "0.1.0"
