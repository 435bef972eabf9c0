#include "src/profile/trace/kernel_code.h"

enum {
	PAGE_BYTES = 4096,
	MAX_PAGES = 8192,
	UNKNOWN = -1
};

struct poked_byte {
	uint64_t time_ns;
	uint16_t index;
	int16_t before, after;
};

struct page {
	uint64_t address;
	int16_t *bytes; /* each may be UNKNOWN; NULL until the page is read */
	VECTOR(struct poked_byte) pokes;
};

void kernel_code_init(struct kernel_code *code, struct kernel *kernel)
{
	code->kernel = kernel;
	map_init(&code->pages, sizeof(uint64_t), sizeof(struct page));
}

void kernel_code_deinit(struct kernel_code *code)
{
	map_for_each(struct page, page, &code->pages) {
		free(page->bytes);
		vector_deinit(&page->pokes);
	}
	map_deinit(&code->pages);
}

/* Returns NULL beyond the limit. */
static struct page *page_at(struct kernel_code *code, uint64_t address)
{
	const uint64_t start = address - address % PAGE_BYTES;

	return code->pages.count < MAX_PAGES ? map_insert(&code->pages, &start, NULL) : map_find(&code->pages, &start);
}

/* Of the pokes of a byte that are in the past, only the last matters. */
static void add_poke(struct page *page, struct poked_byte poke, uint64_t oldest_ns)
{
	size_t earlier = SIZE_MAX;

	for (size_t i = 0; i < page->pokes.count && page->pokes.items[i].time_ns < oldest_ns; i++) {
		if (page->pokes.items[i].index != poke.index)
			continue;
		if (earlier != SIZE_MAX)
			vector_splice(&page->pokes, earlier, 1, NULL, 0);
		i -= earlier != SIZE_MAX;
		earlier = i;
	}
	vector_push(&page->pokes, poke);
}

void kernel_code_poke(struct kernel_code *code, const struct trace_record *poke, uint64_t oldest_ns)
{
	const size_t new_size = poke->size - poke->old_size;

	for (size_t i = 0; i < MAX(poke->old_size, new_size); i++) {
		struct page *const page = page_at(code, poke->address + i);
		const struct poked_byte byte = { poke->time_ns, (uint16_t)((poke->address + i) % PAGE_BYTES),
			                         (int16_t)(i < poke->old_size ? poke->bytes[i] : UNKNOWN),
			                         (int16_t)(i < new_size ? poke->bytes[poke->old_size + i] : UNKNOWN) };

		if (page)
			add_poke(page, byte, oldest_ns);
	}
}

void kernel_code_forget(struct kernel_code *code, uint64_t start, uint64_t end)
{
	map_for_each(struct page, page, &code->pages) {
		if (page->address >= end || page->address + (PAGE_BYTES - 1) < start)
			continue;
		free(page->bytes);
		page->bytes = NULL;
	}
}

/* The code may end within the page. */
static void load(const struct kernel_code *code, struct page *page)
{
	uint8_t bytes[PAGE_BYTES];
	size_t known = 0;

	for (size_t step = PAGE_BYTES; step && known < PAGE_BYTES; step /= 2)
		known += kernel_read_as_it_ran(code->kernel, page->address + known, bytes + known, step) ? step : 0;
	page->bytes = emalloc(PAGE_BYTES * sizeof(*page->bytes));
	for (size_t i = 0; i < PAGE_BYTES; i++)
		page->bytes[i] = (int16_t)(i < known ? bytes[i] : UNKNOWN);
}

/* The page may have been read before or after any poke, so the nearest poke decides. */
static int16_t byte_at(const struct page *page, size_t index, uint64_t time_ns)
{
	const struct poked_byte *last = NULL;

	vector_for_each(poke, &page->pokes) {
		if (poke->index == index && poke->time_ns > time_ns && !last)
			return poke->before;
		last = poke->index == index && poke->time_ns <= time_ns ? poke : last;
	}
	return (int16_t)(last ? last->after : page->bytes[index]);
}

size_t kernel_code_read(struct kernel_code *code, uint64_t time_ns, uint64_t address, uint8_t *bytes, size_t size)
{
	struct page *page = NULL;

	for (size_t i = 0; i < size; i++) {
		const size_t index = (address + i) % PAGE_BYTES;

		page = page && index ? page : page_at(code, address + i);
		if (page && !page->bytes)
			load(code, page);

		const int32_t byte = page ? byte_at(page, index, time_ns) : UNKNOWN;
		if (byte == UNKNOWN)
			return i;
		bytes[i] = (uint8_t)byte;
	}
	return size;
}
