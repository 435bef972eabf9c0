#include "src/profile/store/sample_attrs.h"

#include "events/event.h"
#include "src/base/hash.h"

#define FOLDED "[folded]"

struct attr_slot {
	uint64_t id;
	uint32_t number;
};

static struct sample_attr with_all_texts(struct sample_attr attr)
{
	for (size_t i = 0; i < TEXT_COUNT; i++)
		attr.texts[i] = attr.texts[i] ? attr.texts[i] : "";
	return attr;
}

void sample_attrs_init(struct sample_attrs *attrs)
{
	*attrs = (struct sample_attrs){ 0 };
	map_init(&attrs->numbers, sizeof(uint64_t), sizeof(struct attr_slot));
	for (enum wait_kind wait = 0; wait < WAIT_KIND_COUNT; wait++)
		vector_push(&attrs->all,
		            (struct interned_attr){ .attr = with_all_texts((struct sample_attr){
							    .wait = wait, .texts[TEXT_NAME] = "[unknown]" }) });
}

void sample_attrs_deinit(struct sample_attrs *attrs)
{
	vector_for_each(interned, &attrs->all)
		free(interned->storage);
	vector_deinit(&attrs->all);
	vector_deinit(&attrs->unused);
	map_deinit(&attrs->numbers);
}

static size_t text_bytes(const struct sample_attr *attr)
{
	size_t bytes = 0;

	for (size_t i = 0; i < TEXT_COUNT; i++)
		bytes += strlen(attr->texts[i]) + 1;
	return bytes;
}

static size_t size_of(const struct sample_attr *attr)
{
	enum {
		OVERHEAD = 64 /* an estimate for the allocator's header and the map's slot */
	};

	return sizeof(struct interned_attr) + sizeof(struct attr_slot) + text_bytes(attr) + OVERHEAD;
}

static uint32_t add(struct sample_attrs *attrs, struct sample_attr attr, uint64_t id)
{
	const uint32_t number =
		attrs->unused.count ? attrs->unused.items[--attrs->unused.count] : (uint32_t)attrs->all.count;
	char *const storage = emalloc(text_bytes(&attr)), *next = storage;

	for (size_t i = 0; i < TEXT_COUNT; i++) {
		const size_t size = strlen(attr.texts[i]) + 1;

		attr.texts[i] = memcpy(next, attr.texts[i], size);
		next += size;
	}
	if (number == attrs->all.count)
		vector_push(&attrs->all, (struct interned_attr){ 0 });
	attrs->all.items[number] = (struct interned_attr){ .attr = attr, .storage = storage, .id = id };
	attrs->bytes += size_of(&attr);
	return number;
}

uint32_t sample_attrs_intern(struct sample_attrs *attrs, struct sample_attr attr)
{
	if (!attr.hardware.kind && !attr.reason && !(attr.texts[TEXT_SYSCALL] && *attr.texts[TEXT_SYSCALL]))
		return attr.wait;
	attr = with_all_texts(attr);

	uint64_t id = hash_bytes(hash_word(attr.wait << 8 | attr.reason, (uint64_t)(uint32_t)attr.waker_tid << 32),
	                         &attr.hardware, sizeof(attr.hardware));
	for (size_t i = 0; i < TEXT_COUNT; i++)
		id = *attr.texts[i] ? hash_string(hash_word(id, i), attr.texts[i]) : id;
	id |= 1;

	bool added;
	struct attr_slot *const slot = map_insert(&attrs->numbers, &id, &added);
	if (added)
		slot->number = add(attrs, attr, id);
	return slot->number;
}

uint32_t sample_attrs_add_provisional(struct sample_attrs *attrs, struct sample_attr attr)
{
	return add(attrs, with_all_texts(attr), 0);
}

void sample_attrs_replace(struct sample_attrs *attrs, uint32_t provisional, uint32_t number)
{
	attrs->all.items[provisional].replacement = number + 1;
	attrs->replacements++;
}

/* A name in brackets stands for many samples already, and stays. */
static const char *fold_text(const char *text)
{
	return *text && (*text != '[' || text[strlen(text) - 1] != ']') ? FOLDED : text;
}

uint32_t sample_attrs_fold(struct sample_attrs *attrs, uint32_t number)
{
	const struct sample_attr *const attr = sample_attr_at(attrs, number);
	const uint16_t kind = attr->hardware.kind;

	return sample_attrs_intern(attrs, (struct sample_attr){
						  .wait = attr->wait,
						  .reason = attr->reason,
						  .hardware.kind = kind,
						  .texts = { [TEXT_NAME] = kind ? FOLDED : "",
	                                                     [TEXT_OTHER] = kind == SAMPLE_ATTR_BRANCH ? FOLDED : "",
	                                                     [TEXT_SYSCALL] = attr->texts[TEXT_SYSCALL],
	                                                     [TEXT_ERROR] = attr->texts[TEXT_ERROR],
	                                                     [TEXT_RESOURCE] = fold_text(attr->texts[TEXT_RESOURCE]),
	                                                     [TEXT_WAKER] = fold_text(attr->texts[TEXT_WAKER]) },
					  });
}

uint32_t sample_attrs_without(struct sample_attrs *attrs, uint32_t number, bool drops_resource, bool drops_waker)
{
	struct sample_attr attr = *sample_attr_at(attrs, number);

	drops_resource &= fold_text(attr.texts[TEXT_RESOURCE]) != attr.texts[TEXT_RESOURCE];
	drops_waker &= attr.waker_tid || fold_text(attr.texts[TEXT_WAKER]) != attr.texts[TEXT_WAKER];
	if (!(drops_resource || drops_waker) || !attrs->all.items[sample_attrs_canonical(attrs, number)].id)
		return number;
	if (drops_resource)
		attr.texts[TEXT_RESOURCE] = FOLDED;
	if (drops_waker) {
		attr.texts[TEXT_WAKER] = fold_text(attr.texts[TEXT_WAKER]);
		attr.texts[TEXT_WAKER_COMM] = "";
		attr.waker_tid = 0;
	}
	return sample_attrs_intern(attrs, attr);
}

void sample_attrs_sweep(struct sample_attrs *attrs)
{
	for (uint32_t number = WAIT_KIND_COUNT; number < attrs->all.count; number++) {
		struct interned_attr *const interned = &attrs->all.items[number];

		if (interned->is_marked || !interned->storage) {
			interned->is_marked = false;
			continue;
		}
		attrs->bytes -= size_of(&interned->attr);
		if (interned->id)
			map_remove(&attrs->numbers, &interned->id);
		vector_push(&attrs->unused, number);
		free(interned->storage);
		*interned = (struct interned_attr){ 0 };
	}
}
