# For pipelines that must build with Docker. `make image` gives the same without it.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -X footfall.dev/footfall/internal/base/version.release=$VERSION" -o /footfall ./cmd/footfall

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /footfall /footfall
USER 65532:65532
ENTRYPOINT ["/footfall"]
