/*
 * Each stack rests at a node of the trie, and moves down from there only when that node is large enough to be seen. So
 * a refresh reads the frames of new stacks alone, and of those only as many as can be shown.
 */
#include "src/profile/calls/tree.h"

#include "src/base/text.h"
#include "src/profile/calls/nodes.h"
#include "src/profile/calls/path_reader.h"

#define NONE UINT32_MAX

enum {
	MIN_NODE_DIVISOR = 2000, /* a node is shown if it has at least the root's total divided by this */
	MAX_NODES = 200000,
	MIN_GROWTH = 16384 /* of a trie's size, before it is begun anew to drop the nodes of stacks that have gone */
};

struct trie_edge {
	uint32_t parent, callee;
};

/* The root comes first, and every node after its parent. */
struct trie_node {
	struct trie_edge edge;
	uint32_t first_child, next_sibling; /* 0 for none */

	/* These hold for one query. */
	uint64_t total;
	uint32_t resting; /* the first of the stacks that rest here and go on, or NONE */
};

struct tree_builder {
	struct call_trie *trie;
	struct stack_sum *sums;
	struct path_reader reader;
	uint32_t *next_resting;     /* by stack sum */
	VECTOR(uint32_t) shown;     /* for each node of the snapshot, its node in the trie */
	VECTOR(uint32_t) copies;    /* for each callee of the trie, its index in the snapshot, or NONE */
	VECTOR(uint32_t) originals; /* and the reverse */
};

static struct trie_node *node_at(const struct call_trie *trie, uint32_t index)
{
	return map_at(&trie->nodes, index);
}

static size_t size_of(const struct call_trie *trie)
{
	return trie->nodes.count + trie->callees.all.count;
}

static bool serves(const struct call_trie *trie, const struct call_trie *wanted)
{
	return trie->nodes.count && !trie->is_provisional && size_of(trie) < 3 * trie->first_size + MIN_GROWTH &&
	       trie->is_upwards == wanted->is_upwards && trie->has_baseline == wanted->has_baseline &&
	       trie->focus_depth == wanted->focus_depth && trie->focus == wanted->focus &&
	       strcmp(trie->filter, wanted->filter) == 0;
}

static void prepare_trie(struct aggregate *aggregate, const struct query *query)
{
	const struct calls_request *const request = &query->calls;
	const bool has_focus = request->shape == CALLS_FLAME && request->focus_depth;
	struct call_trie wanted = { .focus = has_focus ? request->focus : 0,
		                    .focus_depth = has_focus ? request->focus_depth : 0,
		                    .is_upwards = request->shape == CALLS_UP || request->shape == CALLS_WITH_ROWS,
		                    .has_baseline = query->baseline.kind,
		                    .steps = aggregate->trie.steps };

	text_copy(wanted.filter, sizeof(wanted.filter), query->filter);
	if (serves(&aggregate->trie, &wanted))
		return;
	call_trie_deinit(&aggregate->trie);
	aggregate->trie = wanted;
	map_init(&aggregate->trie.nodes, sizeof(struct trie_edge), sizeof(struct trie_node));
	map_insert(&aggregate->trie.nodes, &(struct trie_edge){ NONE, NONE }, NULL);
	map_for_each(struct stack_sum, sum, &aggregate->stack_sums)
		sum->place = (struct trie_place){ 0 };
}

static enum trie_state first_state(struct tree_builder *builder, const struct stack_sum *sum)
{
	const struct call_trie *const trie = builder->trie;
	struct path_cursor cursor = { 0 };
	uint64_t id = 0;

	if (!path_passes_filter(&builder->reader, sum))
		return TRIE_FILTERED;
	for (uint32_t depth = 0, callee;
	     depth < trie->focus_depth && path_next(&builder->reader, sum, &cursor, &callee); depth++)
		id = nodes_child_id(id, trie->callees.all.items[callee].id);
	return id == trie->focus ? TRIE_GOES_ON : TRIE_OUT_OF_FOCUS;
}

static void rest_at(struct tree_builder *builder, uint32_t sum, struct trie_node *node)
{
	node->total += builder->sums[sum].count;
	if (builder->sums[sum].place.state != TRIE_GOES_ON)
		return;
	builder->next_resting[sum] = node->resting;
	node->resting = sum;
}

/* Returns the count of the stacks that pass the filter. Going backwards makes the lists run forwards. */
static uint64_t add_up(struct tree_builder *builder, size_t sum_count)
{
	const struct call_trie *const trie = builder->trie;
	uint64_t passing = 0;

	map_for_each(struct trie_node, node, &trie->nodes) {
		node->total = 0;
		node->resting = NONE;
	}
	for (uint32_t i = (uint32_t)sum_count; i--;) {
		struct stack_sum *const sum = &builder->sums[i];

		if (sum->place.state == TRIE_NEW)
			sum->place.state = first_state(builder, sum);
		passing += sum->place.state == TRIE_FILTERED ? 0 : sum->count;
		if (sum->place.state == TRIE_GOES_ON || sum->place.state == TRIE_ENDED)
			rest_at(builder, i, node_at(trie, sum->place.node));
	}
	for (uint32_t i = (uint32_t)trie->nodes.count; --i;)
		node_at(trie, node_at(trie, i)->edge.parent)->total += node_at(trie, i)->total;
	return passing;
}

static uint32_t find_child(struct call_trie *trie, struct trie_edge edge)
{
	bool added;
	struct trie_node *const child = map_insert(&trie->nodes, &edge, &added);
	const uint32_t index = (uint32_t)map_index(&trie->nodes, child);

	if (added) {
		child->resting = NONE;
		child->next_sibling = node_at(trie, edge.parent)->first_child;
		node_at(trie, edge.parent)->first_child = index;
	}
	return index;
}

static void prefetch_stack(const struct tree_builder *builder, uint32_t sum)
{
	__builtin_prefetch(builder->sums[sum].cell.stack);
	if (builder->next_resting[sum] != NONE)
		__builtin_prefetch(&builder->sums[builder->next_resting[sum]].cell.stack);
}

static void move_stacks_down(struct tree_builder *builder, uint32_t parent)
{
	struct call_trie *const trie = builder->trie;
	uint32_t child = 0;

	for (uint32_t at = node_at(trie, parent)->resting, next, callee; at != NONE; at = next) {
		struct stack_sum *const sum = &builder->sums[at];

		next = builder->next_resting[at];
		if (next != NONE)
			prefetch_stack(builder, next);
		if (!path_next(&builder->reader, sum, &sum->place.cursor, &callee)) {
			sum->place.state = TRIE_ENDED;
			continue;
		}
		if (!child || node_at(trie, child)->edge.callee != callee)
			child = find_child(trie, (struct trie_edge){ parent, callee });
		sum->place.node = child;
		rest_at(builder, at, node_at(trie, child));
		trie->steps++;
	}
	node_at(trie, parent)->resting = NONE;
}

/* Depth first, so that the stacks of a subtree stay in the CPU's cache. show_children would do without it. */
static void move_all_down(struct tree_builder *builder, uint64_t least)
{
	VECTOR(uint32_t) pending = { 0 };

	vector_push(&pending, 0);
	for (size_t visited = 0; pending.count && visited < MAX_NODES; visited++) {
		const uint32_t parent = pending.items[--pending.count];

		move_stacks_down(builder, parent);
		for (uint32_t at = node_at(builder->trie, parent)->first_child; at;
		     at = node_at(builder->trie, at)->next_sibling)
			if (node_at(builder->trie, at)->total >= least)
				vector_push(&pending, at);
	}
	vector_deinit(&pending);
}

static uint32_t copy_of(struct tree_builder *builder, uint32_t callee)
{
	while (builder->copies.count <= callee)
		vector_push(&builder->copies, NONE);
	if (builder->copies.items[callee] == NONE) {
		builder->copies.items[callee] = path_copy_callee(&builder->reader, callee);
		vector_push(&builder->originals, callee);
	}
	return builder->copies.items[callee];
}

/* A flame graph is sorted by name, so that its boxes do not swap between refreshes. */
static void show_children(struct tree_builder *builder, struct snapshot *snapshot, uint32_t index, uint64_t least)
{
	struct calls *const calls = &snapshot->calls;
	struct call_trie *const trie = builder->trie;
	const uint32_t parent = builder->shown.items[index];
	const size_t first = calls->nodes.count;
	uint64_t self = node_at(trie, parent)->total;

	move_stacks_down(builder, parent);
	for (uint32_t at = node_at(trie, parent)->first_child; at; at = node_at(trie, at)->next_sibling) {
		const struct trie_node *const child = node_at(trie, at);

		self -= child->total;
		if (child->total < least || first >= MAX_NODES)
			continue;

		struct call_node node = nodes_make_child(calls, index, copy_of(builder, child->edge.callee), false);
		node.total = child->total;
		vector_push(&calls->nodes, node);
	}

	struct call_node *const own = &calls->nodes.items[index];
	own->self = !trie->is_upwards ? self : own->depth == 1 ? own->total : 0;
	nodes_adopt(calls, index, first, snapshot->query.calls.shape == CALLS_FLAME);
	for (size_t i = first; i < calls->nodes.count; i++)
		vector_push(&builder->shown,
		            find_child(trie, (struct trie_edge){
						     parent, builder->originals.items[calls->nodes.items[i].callee] }));
}

uint64_t tree_build(struct aggregate *aggregate, struct snapshot *snapshot)
{
	struct call_trie *const trie = &aggregate->trie;
	struct tree_builder builder = { .trie = trie,
		                        .sums = aggregate->stack_sums.entries,
		                        .next_resting = ecalloc(aggregate->stack_sums.count + 1, sizeof(uint32_t)) };

	prepare_trie(aggregate, &snapshot->query);
	path_reader_init(&builder.reader, aggregate->store, snapshot, &trie->callees, trie->is_upwards);

	const uint64_t passing = add_up(&builder, aggregate->stack_sums.count), total = node_at(trie, 0)->total;
	const uint64_t least = MAX(total / MIN_NODE_DIVISOR / (snapshot->query.calls.is_detailed ? 10 : 1), 1);
	move_all_down(&builder, least);
	vector_push(&snapshot->calls.nodes, (struct call_node){ .total = total });
	vector_push(&builder.shown, 0);
	for (uint32_t index = 0; index < snapshot->calls.nodes.count; index++)
		show_children(&builder, snapshot, index, least);

	trie->is_provisional = builder.reader.is_provisional;
	trie->first_size = trie->first_size ? trie->first_size : size_of(trie);
	path_reader_deinit(&builder.reader);
	vector_deinit(&builder.shown);
	vector_deinit(&builder.copies);
	vector_deinit(&builder.originals);
	free(builder.next_resting);
	return passing;
}
