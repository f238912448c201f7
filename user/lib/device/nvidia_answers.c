// SPDX-License-Identifier: MIT
/*
 * The answers of NVIDIA's libraries in a capture. Each is a file, nvml/CARD/FUNCTION.PART.SELECTOR,
 * that holds the function's code as an int and then, if that is 0, the bytes that it wrote.
 */
#include <stdio.h>

#include "base/dir.h"
#include "device/nvidia.h"

int nvidia_answer(const struct card *card, struct nvidia_question question, void *answer,
		  size_t size, int code)
{
	char path[256], *file;

	if (card_is_live(card) && !card->answer_log)
		return code;
	file = calloc(1, sizeof(code) + size);
	if (!file)
		return NV_ERROR_MEMORY;
	snprintf(path, sizeof(path), NVIDIA_ANSWERS "/%s/%s.%u.%u", card->id, question.function,
		 question.part, question.selector);

	if (card_is_live(card)) {
		memcpy(file, &code, sizeof(code));
		memcpy(file + sizeof(code), answer, size);
	} else if (read_file_bytes(file, sizeof(code) + size, "%s/%s", card->root, path) <
		   (ssize_t)sizeof(code)) {
		free(file);
		return NV_ERROR_FUNCTION_NOT_FOUND;
	} else {
		memcpy(&code, file, sizeof(code));
		if (!code)
			memcpy(answer, file + sizeof(code), size);
	}
	if (card->answer_log)
		card->answer_log->add(card->answer_log->context, path, file,
				      sizeof(code) + (code ? 0 : size));
	free(file);
	return code;
}
