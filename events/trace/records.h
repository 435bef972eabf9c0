/* Decodes the kernel's records that go with a hardware trace. The bytes may be untrusted. */
#pragma once

#include "events/record/record.h"
#include "events/trace/trace.h"

/*
 * Decodes a PERF_RECORD_AUX, a PERF_RECORD_TEXT_POKE, or a switch record of a thread that leaves its CPU. Returns false
 * for any other. A piece gets no bytes: its `address` is their offset in the AUX area.
 */
MUST_CHECK bool record_to_trace(const struct perf_event_header *record, const struct record_layout *layout,
                                struct trace_record *trace);
