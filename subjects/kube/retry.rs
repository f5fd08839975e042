//! Before kube 4.0, a default client had no retry layer.

use crate::ApiService;

pub(super) const RETRIES: bool = false;

pub(super) fn with_default_retry(service: ApiService) -> ApiService {
    service
}
