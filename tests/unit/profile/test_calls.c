/* Tests call trees and inclusive counts on random stacks of made-up kernel functions, against a naive count. */
#include "tests/unit/profile/fixture.h"

#include "src/profile/aggregate/cache.h"

enum {
	FUNCTIONS = 6,
	STACKS = 400,
	DEEPEST = 40
};

/* Function numbers, outermost first. */
struct made_stack {
	uint8_t functions[DEEPEST];
	uint32_t depth;
};

static void add_functions(struct fixture *fixture)
{
	for (uint64_t i = 0; i < FUNCTIONS; i++) {
		AUTO_FREE char *name = easprintf("%d", (int)i);

		sample_batch_add_sideband(&fixture->batch,
		                          (struct sideband_record){ .kind = SIDEBAND_KSYMBOL_ADD,
		                                                    .time_ns = 4,
		                                                    .ksymbol = { (i + 1) * CODE, (i + 2) * CODE, true },
		                                                    .name = name });
	}
}

static void sample_stack(struct fixture *fixture, const struct made_stack *stack, uint64_t time_ns)
{
	struct histogram_entry *const entry = sampled(fixture, time_ns, time_ns, SHELL, 1);

	entry->raw_stack = ecalloc(1, sizeof(struct raw_stack) + stack->depth * sizeof(uint64_t));
	entry->raw_stack->kernel_depth = stack->depth;
	for (uint32_t i = 0; i < stack->depth; i++)
		entry->raw_stack->words[i] = (stack->functions[stack->depth - 1 - i] + 1U) * CODE + 8 + time_ns % 3;
	entry->key.mode = MODE_KERNEL;
	entry->key.ip = entry->raw_stack->words[0];
	fixture->batch.raw_stack_bytes += raw_stack_size(entry->raw_stack);
}

static struct made_stack *sample_stacks(struct fixture *fixture, size_t count, uint32_t deepest)
{
	struct made_stack *const stacks = ecalloc(count, sizeof(*stacks));
	uint64_t seed = 1;

	fixture->events.items->stacks.mode = STACKS_FP;
	add_functions(fixture);
	for (size_t i = 0; i < count; i++) {
		stacks[i].depth = 1 + random_below(&seed, deepest);
		for (uint32_t depth = 0; depth < stacks[i].depth; depth++)
			stacks[i].functions[depth] = random_below(&seed, FUNCTIONS);
		sample_stack(fixture, &stacks[i], 10 + i * (4 * SECOND / count + 1));
	}
	return stacks;
}

/* Returns the weight of the stacks that contain this chain of calls. */
static uint64_t weight_with(const struct made_stack *stacks, const uint8_t *chain, size_t length)
{
	uint64_t weight = 0;

	for (size_t i = 0; i < STACKS; i++)
		weight += memmem(stacks[i].functions, stacks[i].depth, chain, length) ? 10 : 0;
	return weight;
}

static uint8_t number_of(const struct calls *calls, const struct call_node *node)
{
	return *calls_callee(calls, node)->symbol - '0';
}

FIXTURE_TEST(a_row_includes_each_stack_that_it_is_on_once)
{
	AUTO_FREE struct made_stack *stacks = sample_stacks(fixture, STACKS, 8);
	const struct snapshot *const snapshot = ask(fixture, (struct query){ .keys = KEYS_SYMBOL }, 0);

	assert_int_equal(snapshot->rows.count, FUNCTIONS);
	assert_float_equal(snapshot->stack_percents[STACK_COMPLETE], 100, 1e-6);
	vector_for_each(row, &snapshot->rows)
		assert_float_equal(
			row->inclusive,
			percent_of(weight_with(stacks, (uint8_t[]){ *row->labels[FIELD_SYMBOL].text - '0' }, 1),
		                   UINT64_C(10) * STACKS),
			1e-3);
}

static uint64_t weight_through(const struct made_stack *stacks, const struct calls *calls, const struct call_node *node,
                               bool is_upwards)
{
	const uint32_t length = node->depth - !is_upwards;
	uint64_t weight = 0;

	for (const struct made_stack *stack = stacks; stack < stacks + STACKS; stack++) {
		const struct call_node *above = node;
		bool matches = stack->depth >= length;

		for (uint32_t i = length; matches && i--; above = &calls->nodes.items[above->parent])
			matches = stack->functions[is_upwards ? stack->depth - 1 - i : i] == number_of(calls, above);
		weight += matches ? 10 : 0;
	}
	return weight;
}

FIXTURE_TEST(each_node_of_a_tree_has_the_stacks_that_run_through_it)
{
	AUTO_FREE struct made_stack *stacks = sample_stacks(fixture, STACKS, 8);

	for (enum calls_shape shape = CALLS_DOWN; shape <= CALLS_FLAME; shape++) {
		const struct calls *const calls =
			&ask(fixture, (struct query){ .keys = KEYS_SYMBOL, .calls.shape = shape }, 0)->calls;

		assert_true(calls->nodes.count > STACKS);
		vector_for_each(node, &calls->nodes) {
			uint64_t below = 0;

			call_node_for_each_child(child, calls, node)
			{
				below += child->total;
				assert_int_equal(child->total, weight_through(stacks, calls, child, shape == CALLS_UP));
				if (child > calls->nodes.items + node->first_child)
					assert_true(shape == CALLS_FLAME
					                    ? number_of(calls, child - 1) < number_of(calls, child)
					                    : child[-1].total >= child->total);
			}
			if (shape != CALLS_UP)
				assert_int_equal(below + node->self, node->total);
		}
	}
}

/* The stacks are of four seconds. Each window has more or fewer of them, until the last has all. */
FIXTURE_TEST(a_refresh_reads_only_the_stacks_that_are_new_to_its_tree)
{
	AUTO_FREE struct made_stack *stacks = sample_stacks(fixture, STACKS, 8);
	const uint64_t seconds[][2] = { { 0, 3 }, { 0, 3 }, { 0, 4 }, { 1, 4 }, { 0, 4 } };

	close_at(fixture, 5 * SECOND, (struct reading){ 0 });
	for (enum calls_shape shape = CALLS_DOWN; shape <= CALLS_FLAME; shape++) {
		const struct query query = { .keys = KEYS_SYMBOL, .calls.shape = shape, .is_interactive = true };
		uint64_t steps[ARRAY_SIZE(seconds)];

		aggregate_cache_clear(fixture->profile.aggregates);
		for (size_t i = 0; i < ARRAY_SIZE(seconds); i++) {
			const struct span window = { seconds[i][0] * SECOND, seconds[i][1] * SECOND };

			snapshot_destroy(fixture->snapshot);
			fixture->snapshot = query_run(&fixture->profile, NULL, &query, window);
			steps[i] = aggregate_cache_get(fixture->profile.aggregates, &query, window)->trie.steps;
			assert_int_equal(fixture->snapshot->calls.nodes.items->total,
			                 10 * STACKS / 4 * (seconds[i][1] - seconds[i][0]));
		}
		assert_int_equal(steps[1], steps[0]);
		assert_in_range(steps[2] - steps[1], steps[0] / 6, steps[0] / 2);
		assert_int_equal(steps[3], steps[2]);

		const struct calls *const calls = &fixture->snapshot->calls;
		for (size_t i = 1; i < calls->nodes.count; i++)
			assert_int_equal(calls->nodes.items[i].total,
			                 weight_through(stacks, calls, &calls->nodes.items[i], shape == CALLS_UP));
	}
}

FIXTURE_TEST(a_flame_graph_in_focus_has_that_node_whole_and_nothing_beside_it)
{
	AUTO_FREE struct made_stack *stacks = sample_stacks(fixture, STACKS, 8);
	struct query query = { .keys = KEYS_SYMBOL, .calls.shape = CALLS_FLAME };
	const struct call_node node = ask(fixture, query, 0)->calls.nodes.items[3];

	query.calls.focus = node.id;
	query.calls.focus_depth = node.depth;

	const struct calls *const calls = &ask(fixture, query, 0)->calls;
	assert_int_equal(calls->nodes.items->total, node.total);
	assert_int_equal(calls->nodes.items[node.depth].id, node.id);
	assert_int_equal(calls->whole, 10 * STACKS);
}

FIXTURE_TEST(callers_and_callees_count_a_stack_once)
{
	AUTO_FREE struct made_stack *stacks = sample_stacks(fixture, STACKS, DEEPEST);
	const struct row_id id = ask(fixture, (struct query){ .keys = KEYS_SYMBOL }, 0)->rows.items->id;
	const struct query query = { .keys = KEYS_SYMBOL,
		                     .calls = { .shape = CALLS_AROUND,
		                                .function = { id.parts[KEY_DSO], id.parts[KEY_SYMBOL] } } };
	const struct calls *const calls = &ask(fixture, query, 0)->calls;
	const struct call_node *const centre = &calls->nodes.items[1];
	const uint8_t own = number_of(calls, centre);

	assert_int_equal(centre->total, weight_with(stacks, &own, 1));
	assert_int_equal(centre->child_count, 2 * FUNCTIONS);
	call_node_for_each_child(child, calls, centre)
	{
		const uint8_t both[] = { number_of(calls, child), own, number_of(calls, child) };

		assert_int_equal(child->total, weight_with(stacks, both + !child->is_caller, 2));
	}
}

FIXTURE_TEST(over_the_budget_old_stacks_are_folded_first)
{
	const size_t count = 5000;
	AUTO_FREE struct made_stack *stacks = sample_stacks(fixture, count, DEEPEST);
	const struct query query = { .keys = KEYS_SYMBOL };
	const double top_before = ask(fixture, query, 0)->top_percent;

	fixture->profile.store.config.memory_budget = store_bytes(&fixture->profile.store) - KIB;
	profile_tidy(&fixture->profile, &(struct retention){ 0, NEVER, 0 }, 1);

	const double folded = ask(fixture, query, 0)->stack_percents[STACK_FOLDED];
	assert_true(folded > 10 && has_notice(fixture->snapshot, NOTICE_TRUNCATED));
	assert_float_equal(fixture->snapshot->top_percent, top_before, 1e-6);
	assert_int_equal(fixture->snapshot->events.items->total.samples, count);
	assert_true(ask(fixture, query, 3 * SECOND)->stack_percents[STACK_FOLDED] < folded);

	profile_tidy(&fixture->profile, NULL, 0);
	close_at(fixture, 9 * SECOND, (struct reading){ 0 });
	profile_tidy(&fixture->profile, NULL, 0);
	assert_int_equal(stacks_bytes(&fixture->profile.store.stacks), 0);
	assert_int_equal(fixture->profile.ingest.resolver.parked_bytes, 0);
}

/* Function 0 is the root of every stack, as main is, and the other frames are random. */
FIXTURE_TEST(folding_leaves_every_total_and_the_trunk_of_the_tree)
{
	const size_t count = 20000;
	uint64_t with[FUNCTIONS] = { 0 }, seed = 1;

	fixture->events.items->stacks.mode = STACKS_FP;
	add_functions(fixture);
	for (size_t i = 0; i < count; i++) {
		struct made_stack stack = { .depth = 2 + random_below(&seed, 9) };

		for (uint32_t depth = 1; depth < stack.depth; depth++)
			stack.functions[depth] = 1 + random_below(&seed, FUNCTIONS - 1);
		for (int function = 0; function < FUNCTIONS; function++)
			with[function] += memchr(stack.functions, function, stack.depth) != NULL;
		sample_stack(fixture, &stack, 10 + i * (4 * SECOND / count + 1));
	}
	ask(fixture, (struct query){ .keys = KEYS_SYMBOL }, 0);
	fixture->profile.store.config.memory_budget = store_bytes(&fixture->profile.store) / 8;
	profile_tidy(&fixture->profile, &(struct retention){ 0, NEVER, 0 }, 1);

	const struct snapshot *const snapshot = ask(fixture, (struct query){ .keys = KEYS_SYMBOL }, 0);
	size_t checked = 0;

	assert_true(snapshot->stack_percents[STACK_FOLDED] > 50);
	vector_for_each(row, &snapshot->rows) {
		const size_t function = (size_t)(*row->labels[FIELD_SYMBOL].text - '0');

		if (function < FUNCTIONS && ++checked)
			assert_float_equal(row->inclusive, percent_of(with[function], count), 1e-3);
	}
	assert_int_equal(checked, FUNCTIONS);

	const struct calls *const calls =
		&ask(fixture, (struct query){ .keys = KEYS_SYMBOL, .calls.shape = CALLS_DOWN }, 0)->calls;
	uint64_t below_roots = 0;

	vector_for_each(node, &calls->nodes)
		below_roots += node->depth == 2 && number_of(calls, node) == 0 ? node->total : 0;
	assert_int_equal(below_roots, 10 * count);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(a_row_includes_each_stack_that_it_is_on_once),
	          cmocka_unit_test(each_node_of_a_tree_has_the_stacks_that_run_through_it),
	          cmocka_unit_test(a_refresh_reads_only_the_stacks_that_are_new_to_its_tree),
	          cmocka_unit_test(a_flame_graph_in_focus_has_that_node_whole_and_nothing_beside_it),
	          cmocka_unit_test(callers_and_callees_count_a_stack_once),
	          cmocka_unit_test(over_the_budget_old_stacks_are_folded_first),
	          cmocka_unit_test(folding_leaves_every_total_and_the_trunk_of_the_tree));
}
