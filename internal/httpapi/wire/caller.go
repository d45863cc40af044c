package wire

// Caller is the response of GET /v1/caller: the authenticated user, and the Project that the api worker serves.
type Caller struct {
	// Name is the Kubernetes user name.
	Name string `json:"name"`
	// Permissions have the format of x-permission in openapi.yaml, for example "get projects/people".
	Permissions []string `json:"permissions"`
	Namespace   string   `json:"namespace"`
	TimeZone    string   `json:"timeZone"`
}
