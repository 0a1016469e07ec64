// As much of ggml's interface as tool.ts needs.
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ggml_context;
struct ggml_tensor;
struct ggml_backend_buffer;
struct ggml_backend_buffer_type;

struct ggml_backend_buffer* ggml_backend_alloc_ctx_tensors_from_buft(struct ggml_context* context,
                                                                     struct ggml_backend_buffer_type* type);
void ggml_backend_buffer_free(struct ggml_backend_buffer* buffer);
size_t ggml_backend_buft_get_alloc_size(struct ggml_backend_buffer_type* type,
                                        const struct ggml_tensor* tensor);
struct ggml_tensor* ggml_get_first_tensor(const struct ggml_context* context);
struct ggml_tensor* ggml_get_next_tensor(const struct ggml_context* context, struct ggml_tensor* tensor);
void* ggml_get_data(const struct ggml_tensor* tensor);
const char* ggml_get_name(const struct ggml_tensor* tensor);

#ifdef __cplusplus
}
#endif
