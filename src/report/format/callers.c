#include "src/report/format/callers.h"

#include "src/base/text.h"
#include "src/report/layout/ellipsize.h"

#define MIN_TREE_PERCENT 0.5

enum {
	MAX_CHAINS = 3,
	MAX_CHAIN_LENGTH = 6,
	MIN_CALLER_DIVISOR = 20, /* a caller is named if it has at least 1/20 of the row's total */
	NAME_WIDTH = 60
};

typedef VECTOR(const struct call_node *) node_vector;

static void write_name(FILE *out, const struct callee *callee, int32_t width)
{
	AUTO_FREE char *escaped = text_escape(callee->symbol, ESCAPE_UNPRINTABLE);
	AUTO_FREE char *fitted = ellipsize_function(escaped, callee->code, width, "..");

	fprintf(out, "%s%s", fitted, callee->is_inlined ? " [inlined]" : "");
}

/*
 * Collects the outermost node of each caller chain of a row. A chain continues through a node as long as its callers
 * that are large enough to be named have more than half of its total.
 */
static void find_chains(const struct calls *calls, const struct call_node *row, node_vector *ends)
{
	node_vector pending = { 0 };

	for (vector_push(&pending, row); pending.count;) {
		const struct call_node *const node = pending.items[--pending.count];
		const size_t before = pending.count;
		uint64_t named = 0;

		call_node_for_each_child(child, calls, node)
		{
			if (child->total * MIN_CALLER_DIVISOR >= row->total && node->depth <= MAX_CHAIN_LENGTH) {
				vector_push(&pending, child);
				named += child->total;
			}
		}
		if (node != row && named <= node->total / 2) {
			pending.count = before;
			vector_push(ends, node);
		}
	}
	vector_deinit(&pending);
}

static int compare_totals(const void *a, const void *b)
{
	return COMPARE((*(const struct call_node *const *)b)->total, (*(const struct call_node *const *)a)->total);
}

static void write_chain(FILE *out, const struct calls *calls, const struct call_node *end)
{
	const struct call_node *chain[MAX_CHAIN_LENGTH];
	size_t length = 0;

	for (const struct call_node *node = end; node->depth > 1 && length < MAX_CHAIN_LENGTH;
	     node = &calls->nodes.items[node->parent])
		chain[length++] = node;
	while (length--) {
		fputs(" <- ", out);
		write_name(out, calls_callee(calls, chain[length]), NAME_WIDTH);
	}
	fputc('\n', out);
}

static void write_chains(FILE *out, const struct snapshot *snapshot, const struct row *row, int32_t x, bool is_of_waker)
{
	const struct calls *const calls = &snapshot->calls;
	const struct function_id id =
		calls_row_id((struct function_id){ row->id.parts[KEY_DSO], row->id.parts[KEY_SYMBOL] },
	                     row_id_hash(&row->id, calls_row_keys(snapshot->query.keys, is_of_waker)), is_of_waker);
	const struct callee *own = NULL;
	node_vector ends = { 0 };

	call_node_for_each_child(node, calls, calls->nodes.items)
	{
		if (memcmp(&calls_callee(calls, node)->id, &id, sizeof(id)) != 0)
			continue;
		own = calls_callee(calls, node);
		find_chains(calls, node, &ends);
	}
	vector_sort(&ends, compare_totals);
	for (size_t i = 0; i < MIN(ends.count, (size_t)MAX_CHAINS); i++) {
		fprintf(out, "%*s%5.1f%%", x, "", percent_of(ends.items[i]->total, calls->whole));
		if (is_of_waker) {
			fputs(" woken by ", out);
			write_name(out, own, NAME_WIDTH);
		}
		write_chain(out, calls, ends.items[i]);
	}
	vector_deinit(&ends);
}

void callers_write(FILE *out, const struct snapshot *snapshot, const struct row *row, int32_t x)
{
	if (snapshot->query.keys & BIT(KEY_SYMBOL))
		write_chains(out, snapshot, row, x, false);
	if (snapshot->query.keys & KEYS_WAKER)
		write_chains(out, snapshot, row, x, true);
}

void callers_write_tree(FILE *out, const struct snapshot *snapshot)
{
	const struct calls *const calls = &snapshot->calls;
	node_vector pending = { 0 };

	fputs("  Total   Self  Function\n", out);
	for (vector_push(&pending, calls->nodes.items); pending.count;) {
		const struct call_node *const node = pending.items[--pending.count];

		for (uint32_t i = node->child_count; i--;)
			if (percent_of(calls->nodes.items[node->first_child + i].total, calls->whole) >=
			    MIN_TREE_PERCENT)
				vector_push(&pending, &calls->nodes.items[node->first_child + i]);
		if (!node->depth)
			continue;
		fprintf(out, " %5.1f%% %5.1f%%  %*s%s", percent_of(node->total, calls->whole),
		        percent_of(node->self, calls->whole), (int)node->depth - 1, "",
		        node->is_caller || (snapshot->query.calls.shape == CALLS_UP && node->depth > 1) ? "<- " : "");
		write_name(out, calls_callee(calls, node), INT16_MAX);
		fputc('\n', out);
	}
	fputc('\n', out);
	vector_deinit(&pending);
}
