#include "src/profile/actors.h"

#include "src/base/hash.h"
#include "src/base/text.h"

struct folded_actor {
	struct actor_labels labels;
	struct actor *actor;
};

void actors_init(struct actors *actors)
{
	*actors = (struct actors){ 0 };
	map_init(&actors->folded, sizeof(struct actor_labels), sizeof(struct folded_actor));
}

void actors_deinit(struct actors *actors)
{
	vector_for_each(actor, &actors->all)
		free(*actor);
	vector_deinit(&actors->all);
	map_deinit(&actors->folded);
}

struct actor *actors_add(struct actors *actors, const struct actor_labels *labels)
{
	struct actor *const actor = ecalloc(1, sizeof(*actor));

	actor->labels = *labels;
	actor->age_order = ++actors->made;
	actor->comm_id = hash_string(0, labels->comm);
	vector_push(&actors->all, actor);
	return actor;
}

struct actor *actors_fold(struct actors *actors, const struct actor *actor, bool wholly)
{
	struct actor_labels labels = { .cgroup = wholly ? 0 : actor->labels.cgroup, .pid = NO_ID, .tid = NO_ID };
	bool added;

	text_copy(labels.comm, COMM_SIZE, wholly ? "[folded]" : actor->labels.comm);
	text_copy(labels.process_comm, COMM_SIZE, "[folded]");

	struct folded_actor *const folded = map_insert(&actors->folded, &labels, &added);
	if (added)
		folded->actor = actors_add(actors, &labels);
	return folded->actor;
}

void actors_sweep(struct actors *actors)
{
	size_t kept = 0;

	vector_for_each(actor, &actors->all) {
		if ((*actor)->in_use) {
			(*actor)->in_use = false;
			actors->all.items[kept++] = *actor;
			continue;
		}
		if (!(*actor)->labels.process)
			map_remove(&actors->folded, &(*actor)->labels);
		free(*actor);
	}
	actors->all.count = kept;
}
