// Selects through a generated client, and prints the chosen λ.
import createClient from "openapi-fetch";
import type { paths } from "./schema.js";

const [baseUrl, dataset] = process.argv.slice(2);
const { data, error } = await createClient<paths>({ baseUrl }).POST("/v1/selections", {
  body: { dataset: JSON.parse(dataset), target: "y", models: [{ family: "ridge" }] },
});
if (error) throw new Error(error.detail);
const lambda: number = data.selected.lambda;
console.log(lambda);
