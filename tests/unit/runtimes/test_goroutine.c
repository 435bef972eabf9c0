/* The walk of a Go program, on made-up structures. Those of real versions are in the live tests. */
#include "tests/unit/unit.h"

#include "src/runtimes/go/go.h"
#include "tests/unit/runtimes/go_memory.h"

struct made_thread {
	uint64_t current, tls_offset;
	struct made_m {
		uint64_t g0, gsignal, curg;
	} m;
	struct go_g g0, gsignal, curg;
	_Alignas(GO_PAGE_BYTES) uint8_t stack[2 * GO_MAX_COPY_BYTES];
};

#define AT(member) (MEMORY_START + offsetof(struct made_thread, member))
#define STACK_END (MEMORY_START + sizeof(struct made_thread))

enum {
	THREAD_POINTER = MEMORY_START + 8,
	DEPTH = 5000,
	PC = 0x401234,
	SYSTEM_SP = 0x7ff000
};

struct fixture {
	struct made_thread thread;
	struct go_instance go;
	uint64_t sp, missing_page;
	struct goroutine_buffer buffer;
};

/* The thread is on its own stack. */
static void make(struct fixture *made)
{
	uint64_t seed = 0;

	*made = (struct fixture){
		.thread = { .current = AT(g0),
		            .m = { AT(g0), AT(gsignal), AT(curg) },
		            .g0 = { .m = AT(m), .sched_sp = SYSTEM_SP },
		            .gsignal.m = AT(m),
		            .curg = { AT(stack), STACK_END, .m = AT(m), STACK_END - DEPTH, PC, AT(curg) } },
		.go = { .tls_offset = (uint64_t)-8,
		        .offsets = { offsetof(struct made_m, gsignal), offsetof(struct made_m, curg) } },
	};
	for (size_t i = 0; i < sizeof(made->thread.stack); i++)
		made->thread.stack[i] = (uint8_t)random_below(&seed, UINT8_MAX);
}

static struct goroutine walk(struct fixture *made)
{
	struct walk_host host = { cursor_over(&made->thread, sizeof(made->thread)), made->missing_page };
	const uint32_t size =
		go_walk(&host, &made->go, go_current_g(&host, &made->go, THREAD_POINTER), made->sp, &made->buffer);

	return go_decode_goroutine(cursor_over(&made->buffer, size));
}

static void assert_copies(struct fixture *made, uint64_t start, uint64_t end, bool is_cut)
{
	const struct goroutine found = walk(made);

	assert_int_equal(found.copy.address, start);
	assert_int_equal(found.copy.size, end - start);
	assert_int_equal(found.is_cut, is_cut);
	assert_memory_equal(found.copy.bytes, made->thread.stack + (start - AT(stack)), end - start);
}

TEST(a_thread_on_its_own_stack_gives_the_saved_context)
{
	struct fixture made;

	make(&made);
	assert_copies(&made, STACK_END - DEPTH, STACK_END, false);

	const struct goroutine found = walk(&made);
	assert_true(found.g == AT(curg) && found.stack_end == STACK_END && found.system_sp == SYSTEM_SP);
	assert_true(found.sp == STACK_END - DEPTH && found.pc == PC);
}

TEST(a_library_has_the_offset_in_memory)
{
	struct fixture made;

	make(&made);
	made.thread.tls_offset = made.go.tls_offset;
	made.go.tls_offset = 0;
	made.go.tls_offset_address = AT(tls_offset);
	assert_int_equal(walk(&made).g, AT(curg));
}

TEST(the_copy_ends_at_the_limit_or_a_missing_page)
{
	const uint64_t start = AT(stack) + 808;
	struct fixture made;

	make(&made);
	made.thread.curg.sched_sp = start;
	assert_copies(&made, start, start + GO_MAX_COPY_BYTES, true);
	made.missing_page = AT(stack) + UINT64_C(2) * GO_PAGE_BYTES;
	assert_copies(&made, start, made.missing_page, false);
}

TEST(a_signal_handler_gives_the_top_of_the_stack_and_no_context)
{
	struct fixture made;

	make(&made);
	made.thread.current = AT(gsignal);
	assert_int_equal(walk(&made).sp, 0);
	assert_copies(&made, STACK_END - GO_MAX_COPY_BYTES, STACK_END, false);
	made.missing_page = STACK_END - UINT64_C(3) * GO_PAGE_BYTES;
	assert_copies(&made, made.missing_page + GO_PAGE_BYTES, STACK_END, false);
	made.thread.curg.stack_start = STACK_END - 2048;
	assert_copies(&made, STACK_END - 2048, STACK_END, false);
}

TEST(a_goroutine_is_copied_only_if_the_thread_is_off_its_stack)
{
	struct fixture made;

	make(&made);
	made.thread.current = AT(curg);
	made.sp = STACK_END - DEPTH;
	assert_int_equal(walk(&made).g, 0);
	made.sp = SYSTEM_SP;
	assert_int_equal(walk(&made).sp, 0);
	assert_copies(&made, STACK_END - GO_MAX_COPY_BYTES, STACK_END, false);
}

TEST(structures_that_disagree_give_no_goroutine)
{
	static const struct {
		uint64_t address, value;
	} changes[] = {
		{ AT(current), 0 },
		{ AT(current), AT(curg) },
		{ AT(current), STACK_END },
		{ AT(m.g0), AT(curg) },
		{ AT(m.curg), 0 },
		{ AT(curg.m), 0 },
		{ AT(curg.sched_g), AT(g0) },
		{ AT(curg.sched_sp), 0 },
		{ AT(curg.sched_sp), STACK_END },
		{ AT(curg.stack_start), STACK_END - DEPTH + 8 },
	};
	struct fixture made;

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		make(&made);
		memcpy((uint8_t *)&made.thread + (changes[i].address - MEMORY_START), &changes[i].value,
		       sizeof(uint64_t));
		assert_int_equal(walk(&made).g, 0);
	}
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(a_thread_on_its_own_stack_gives_the_saved_context),
	          cmocka_unit_test(a_library_has_the_offset_in_memory),
	          cmocka_unit_test(the_copy_ends_at_the_limit_or_a_missing_page),
	          cmocka_unit_test(a_signal_handler_gives_the_top_of_the_stack_and_no_context),
	          cmocka_unit_test(a_goroutine_is_copied_only_if_the_thread_is_off_its_stack),
	          cmocka_unit_test(structures_that_disagree_give_no_goroutine));
}
