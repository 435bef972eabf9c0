#include "symbols/elf/decompress.h"

#include "config.h"
#include "symbols/elf/elf_file.h"

#ifdef HAVE_LZMA
#include <lzma.h>
#endif
#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

#define MAX_MINI_BYTES (128 * MIB)

enum {
	MAX_COMPRESSION_RATIO = 32768, /* zstd takes four bytes for a block of 128 KiB, and zlib far more */
	COMPRESSED_BY_ZSTD = 2         /* ELFCOMPRESS_ZSTD, which older headers lack */
};

char *decompress_mini_debug_info(Elf *elf, size_t *size)
{
	Elf_Scn *const section = elf_file_section(elf, ".gnu_debugdata");
	GElf_Shdr header;
	const Elf_Data *const data =
		gelf_getshdr(section, &header) && header.sh_size <= MAX_MINI_BYTES ? elf_getdata(section, NULL) : NULL;

	*size = 0;
	if (!data || !data->d_buf)
		return NULL;
#ifdef HAVE_LZMA
	for (size_t room = 8 * data->d_size + MIB; room <= MAX_MINI_BYTES; room *= 2) {
		char *const bytes = ecalloc(room, 1);
		uint64_t memory = MAX_MINI_BYTES;
		size_t taken = 0;
		const lzma_ret result = lzma_stream_buffer_decode(&memory, 0, NULL, data->d_buf, &taken, data->d_size,
		                                                  (uint8_t *)bytes, size, room);

		if (result == LZMA_OK)
			return bytes;
		free(bytes);
		if (result != LZMA_BUF_ERROR)
			break;
	}
#endif
	return NULL;
}

/* libdw takes the translated data up to 0.188, and the raw data from 0.189. */
void decompress_replace_contents(Elf_Scn *section, char *bytes, size_t size)
{
	Elf_Data *const views[] = { elf_getdata(section, NULL), elf_rawdata(section, NULL) };

	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		if (!views[i])
			continue;
		views[i]->d_buf = bytes;
		views[i]->d_size = size;
		views[i]->d_type = ELF_T_BYTE;
	}
}

static char *decompress_zstd(Elf_Scn *section, const GElf_Chdr *compression, size_t header_size)
{
#ifdef HAVE_ZSTD
	Elf_Data *const data = elf_getdata(section, NULL);
	char *const bytes = data && data->d_size > header_size ? malloc((size_t)compression->ch_size) : NULL;
	GElf_Shdr header;

	if (!bytes || !gelf_getshdr(section, &header) ||
	    ZSTD_decompress(bytes, (size_t)compression->ch_size, (const char *)data->d_buf + header_size,
	                    data->d_size - header_size) != compression->ch_size) {
		free(bytes);
		return NULL;
	}
	header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	gelf_update_shdr(section, &header);
	decompress_replace_contents(section, bytes, (size_t)compression->ch_size);
	return bytes;
#else
	(void)section, (void)compression, (void)header_size;
	return NULL;
#endif
}

char *decompress_section(Elf_Scn *section, size_t limit)
{
	const Elf_Data *const data = elf_getdata(section, NULL);
	GElf_Chdr compression;

	if (!data || !gelf_getchdr(section, &compression) || compression.ch_size > limit ||
	    compression.ch_size / MAX_COMPRESSION_RATIO > data->d_size || elf_compress(section, 0, 0) >= 0 ||
	    compression.ch_type != COMPRESSED_BY_ZSTD)
		return NULL;
	return decompress_zstd(section, &compression,
	                       data->d_align == sizeof(Elf32_Word) ? sizeof(Elf32_Chdr) : sizeof(Elf64_Chdr));
}
