/* -v: what ptop asks the kernel for, and each fallback that it takes, on standard error. */
#pragma once

#include "src/live/capture.h"

void verbose_report(const struct capture *capture);
