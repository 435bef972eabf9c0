/* Cache, raw and vendor event names, through libpfm4. It stands apart because its headers replace the kernel's. */
#pragma once

#include "events/event.h"

/* Sets the event's type and configs if libpfm4 knows the name as a hardware event. Main thread only. */
bool vendor_encode(const char *name, struct event *event);
