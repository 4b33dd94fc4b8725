# The image of `unmoor guard run`. NODE_IMAGE can name a mirror, or a digest.
ARG NODE_IMAGE=node:22-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /build
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY scripts/bundle.js scripts/
COPY src src
RUN node scripts/bundle.js

# The bundle holds its libraries. Of package.json, Node needs only "type": "module".
FROM ${NODE_IMAGE}
WORKDIR /app
COPY package.json LICENSE ./
COPY --from=build /build/dist/cli dist/cli
USER 65532:65532
EXPOSE 8080 10250
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["guard", "run"]
