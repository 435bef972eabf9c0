#include "src/profile/store/sample_attrs.h"

#include "events/event.h"
#include "src/base/hash.h"

/* The members before `number` are the map's key, and must have no padding. */
struct attr_slot {
	struct mem_branch_info hardware;
	uint64_t names_id;
	uint32_t wait;
	uint32_t number;
};

void sample_attrs_init(struct sample_attrs *attrs)
{
	*attrs = (struct sample_attrs){ 0 };
	map_init(&attrs->numbers, offsetof(struct attr_slot, number), sizeof(struct attr_slot));
	for (enum wait_kind wait = 0; wait < WAIT_KIND_COUNT; wait++)
		vector_push(&attrs->all,
		            (struct interned_attr){ .attr = { .wait = wait, .name = "[unknown]", .other = "" },
		                                    .names_id = hash_string(hash_string(0, "[unknown]"), "") });
}

void sample_attrs_deinit(struct sample_attrs *attrs)
{
	for (size_t number = WAIT_KIND_COUNT; number < attrs->all.count; number++)
		free(attrs->all.items[number].names);
	vector_deinit(&attrs->all);
	vector_deinit(&attrs->unused);
	map_deinit(&attrs->numbers);
}

static size_t size_of(const struct sample_attr *attr)
{
	enum {
		OVERHEAD = 64 /* an estimate for the allocator's header and the map's slot */
	};

	return sizeof(struct interned_attr) + sizeof(struct attr_slot) + strlen(attr->name) + strlen(attr->other) +
	       OVERHEAD;
}

uint32_t sample_attrs_intern(struct sample_attrs *attrs, struct sample_attr attr)
{
	if (!attr.hardware.kind)
		return attr.wait;

	const struct attr_slot wanted = { attr.hardware, hash_string(hash_string(0, attr.name), attr.other), attr.wait,
		                          0 };
	bool added;
	struct attr_slot *const slot = map_insert(&attrs->numbers, &wanted, &added);

	if (!added)
		return slot->number;
	slot->number = attrs->unused.count ? attrs->unused.items[--attrs->unused.count] : (uint32_t)attrs->all.count;
	if (slot->number == attrs->all.count)
		vector_push(&attrs->all, (struct interned_attr){ 0 });

	char *const names = easprintf("%s%c%s", attr.name, '\0', attr.other);
	attr.name = names;
	attr.other = names + strlen(names) + 1;
	attrs->all.items[slot->number] = (struct interned_attr){ attr, names, wanted.names_id, false };
	attrs->bytes += size_of(&attr);
	return slot->number;
}

uint32_t sample_attrs_fold(struct sample_attrs *attrs, uint32_t number)
{
	const struct sample_attr *const attr = sample_attr_at(attrs, number);

	return sample_attrs_intern(attrs,
	                           (struct sample_attr){ attr->wait,
	                                                 { .kind = attr->hardware.kind },
	                                                 "[folded]",
	                                                 attr->hardware.kind == SAMPLE_ATTR_BRANCH ? "[folded]" : "" });
}

void sample_attrs_sweep(struct sample_attrs *attrs)
{
	for (uint32_t number = WAIT_KIND_COUNT; number < attrs->all.count; number++) {
		struct interned_attr *const interned = &attrs->all.items[number];

		if (interned->is_marked || !interned->names) {
			interned->is_marked = false;
			continue;
		}
		attrs->bytes -= size_of(&interned->attr);
		map_remove(&attrs->numbers,
		           &(struct attr_slot){ interned->attr.hardware, interned->names_id, interned->attr.wait, 0 });
		vector_push(&attrs->unused, number);
		free(interned->names);
		*interned = (struct interned_attr){ 0 };
	}
}
