/*
 * Moves the unwinding from the stack that was sampled to the copy of the goroutine's (struct goroutine). The thread may
 * also have a goroutine that did not call the last frame, so each function first needs proof that it did.
 */
#pragma once

#include "symbols/unwind/unwinding.h"

/* Does so if the stack pointer has left the sampled stack for that one, as it does below a signal handler. */
void go_resume_interrupted(struct unwinding *unwinding);

/* Does so if the frame pointer points there, as it does while a function calls the vdso on the thread's stack. */
bool go_resume_at_fp(struct unwinding *unwinding);

/*
 * Does so if the last frame, which has this role, is the runtime.systemstack or runtime.asmcgocall that has left the
 * goroutine. The stack pointer is then the one that it had there.
 */
bool go_resume_switch(struct unwinding *unwinding, enum go_role role);

/*
 * Does so if the last frame is a runtime.morestack that is not in the scheduler. It adds the function that needs more
 * stack, and sets the registers to those of its caller.
 */
bool go_resume_morestack(struct unwinding *unwinding);
