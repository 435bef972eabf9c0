#include "symbols/dso/code_pages.h"

enum {
	MAX_CODE_PAGES = 64 /* of one DSO */
};

struct code_page *code_pages_find(const code_pages *pages, uint64_t offset)
{
	vector_for_each(page, pages)
		if (offset - page->offset < CODE_PAGE_BYTES)
			return page;
	return NULL;
}

void code_pages_add(code_pages *pages, uint64_t offset)
{
	if (pages->count >= MAX_CODE_PAGES && !pages->items->is_loading) {
		free(pages->items->bytes);
		memmove(pages->items, pages->items + 1, --pages->count * sizeof(*pages->items));
	}
	vector_push(pages, (struct code_page){ offset - offset % CODE_PAGE_BYTES, NULL, true });
}

void code_pages_clear(code_pages *pages)
{
	size_t kept = 0;

	vector_for_each(page, pages) {
		free(page->bytes);
		if (page->is_loading)
			pages->items[kept++] = *page;
	}
	pages->count = kept;
}
