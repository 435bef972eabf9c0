/* Measures the cost of unwinding a frame, both for the first time and once its rule is cached. */
#include "src/base/clock.h"
#include "tests/unit/symbols/own_stack.h"

enum {
	DEPTH = 100,
	REPEATS = 100000
};

int main(void)
{
	struct own_stack *const own = own_stack_create();

	own_stack_descend(own, DEPTH);

	const uint64_t began_ns = now_ns();
	if (own_stack_unwind(own, own->size) != STACK_COMPLETE)
		return 1;

	const uint64_t warm_ns = now_ns();
	for (uint32_t repeat = 0; repeat < REPEATS; repeat++)
		own_stack_unwind(own, own->size);
	printf("%.1f us for each of %zu new places, then %.1f ns a frame\n",
	       (double)(warm_ns - began_ns) / 1e3 / (double)own->frames.all.count, own->frames.all.count,
	       (double)(now_ns() - warm_ns) / REPEATS / own->depth);
	own_stack_destroy(own);
	return 0;
}
