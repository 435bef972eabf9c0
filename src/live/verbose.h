/* Implements -v: prints on standard error each perf_event_attr that ptop opens, and each fallback that it takes. */
#pragma once

#include "src/live/capture.h"

void verbose_report(const struct capture *capture);
