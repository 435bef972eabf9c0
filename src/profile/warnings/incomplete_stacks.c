#include "src/profile/warnings/incomplete_stacks.h"

#define NOTICEABLE_PERCENT 2.0

const struct stack_end_info stack_end_infos[STACK_END_COUNT] = {
	[STACK_COMPLETE] = { "complete", "complete" },
	[STACK_TOO_DEEP] = { "too-deep", "too deep" },
	[STACK_NOT_COPIED] = { "not-copied", "not copied" },
	[STACK_NO_RULES] = { "no-rules", "no unwind info" },
	[STACK_UNMAPPED] = { "unmapped", "unknown code" },
	[STACK_DROPPED] = { "dropped", "dropped" },
	[STACK_FOLDED] = { "folded", "folded" },
	[STACK_ABSENT] = { "absent", "not taken" },
	[STACK_SKID] = { "skid", "taken too late" },
	[STACK_UNREAD] = { "unread", "frames not read" },
};

static const char *explain_depth(const struct call_graph *stacks, bool is_of_wakers)
{
	if (stacks->mode == STACKS_FP)
		return "are deeper than the kernel follows, and lack their outer frames. Raise sysctl "
		       "kernel.perf_event_max_stack.";
	if (is_of_wakers && stacks->bytes >= MAX_WAKER_BYTES)
		return "are deeper than the 16 KiB that are copied of a waker, and lack their outer frames.";
	return stacks->bytes < MAX_COPY_BYTES
	               ? "are deeper than was copied, and lack their outer frames. Use -g, which copies the most."
	               : "are deeper than the 64 KiB that the kernel can copy, or than 1024 frames (512 of an "
	                 "interpreter), and lack their outer frames.";
}

/* Returns the end of the sentence "N% of the stacks ...", or NULL if this kind of end needs no notice here. */
static const char *explain(enum stack_end end, const struct event *event, bool is_of_wakers)
{
	switch (end) {
	case STACK_TOO_DEEP:
		return explain_depth(&event->stacks, is_of_wakers);
	case STACK_NOT_COPIED:
		return "go on where the kernel could not copy them: on another stack, past a page that was not in "
		       "memory, or in a process that was ending.";
	case STACK_NO_RULES:
		if (event->stacks.mode == STACKS_FP)
			return "end in code without frame pointers, and may have skipped callers. Use -g, which needs "
			       "no frame pointers.";
		return event_is_wait(event)
		               ? "end in code for which ptop has no unwinding rules, or need a register that "
		                 "is unknown for a thread that blocked before ptop began."
		               : "lack callers, or may, in code for which ptop has no unwinding rules.";
	case STACK_UNMAPPED:
		return "lead to code whose mapping ptop does not know.";
	case STACK_DROPPED:
		return "were dropped, as ptop could not keep up; their samples still count. Lower the rate (-F).";
	case STACK_SKID:
		return "were taken a moment after their precise samples, when the function had returned, so its "
		       "callers "
		       "are not known.";
	case STACK_UNREAD:
		return "lack frames of Python, Java or Node that could not be read.";
	default:
		return NULL;
	}
}

void warn_incomplete_stacks(struct snapshot *snapshot, bool sees_kernel, bool is_of_wakers)
{
	const struct event *const event = &snapshot->events.items[snapshot->sort_index].event;
	const bool has_waits =
		snapshot_has_computed(snapshot, COMPUTED_OFF_CPU) || snapshot_has_computed(snapshot, COMPUTED_CPU_WAIT);

	for (enum stack_end end = 0; snapshot->has_stacks && end < STACK_END_COUNT; end++)
		if (snapshot->stack_percents[end] >= NOTICEABLE_PERCENT && explain(end, event, is_of_wakers))
			notices_add_remedy_first(&snapshot->notices, NOTICE_STACKS, "%.0f%% of the stacks %s%s",
			                         snapshot->stack_percents[end], explain(end, event, is_of_wakers),
			                         end == STACK_NO_RULES &&
			                                         snapshot->java_stack_percent >= NOTICEABLE_PERCENT
			                                 ? " Start Java with -XX:+PreserveFramePointer."
			                                 : "");
	if (has_waits && !sees_kernel)
		notices_add(&snapshot->notices, NOTICE_WAITS,
		            "Run ptop with sudo: where and for what it waits is missing. Time off the CPU is known for "
		            "each thread (-s thread), but the rest needs the kernel's samples. Without sudo they take: "
		            "sudo sysctl kernel.perf_event_paranoid=1");
}
