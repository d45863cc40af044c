package wire

// Error is the body of an HTTP error response, in the format that the client libraries of Twilio Segment parse.
type Error struct {
	// Status is the HTTP status code. It is not part of the body.
	Status int `json:"-"`
	// Code identifies the kind of error to programs, for example "unknown_key".
	Code string `json:"code"`
	// Message describes the error to the user.
	Message string `json:"message"`
}

// Error returns Message.
func (e *Error) Error() string { return e.Message }
