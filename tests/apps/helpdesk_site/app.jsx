// A help desk in react-admin. Its API is on another origin and takes a bearer token.
import {
  Admin, Create, Datagrid, Edit, List, Resource, SearchInput, SimpleForm, TextField, TextInput,
  fetchUtils,
} from "react-admin";
import { createRoot } from "react-dom/client";

const api = document.querySelector("meta[name=api]").content;

async function call(method, path, data) {
  const token = localStorage.getItem("token");
  const { json } = await fetchUtils.fetchJson(`${api}/api/${path}`, {
    method,
    body: data && JSON.stringify(data),
    user: token && { authenticated: true, token: `Bearer ${token}` },
  });
  return json;
}

const authProvider = {
  async login(credentials) {
    localStorage.setItem("token", (await call("POST", "token/", credentials)).token);
  },
  async logout() {
    localStorage.removeItem("token");
  },
  async checkAuth() {
    if (!localStorage.getItem("token")) throw new Error("Please sign in");
  },
  async checkError(error) {
    if (error.status === 401) throw error;
  },
};

const dataProvider = {
  async getList(resource, { filter }) {
    const data = await call("GET", `${resource}/?${new URLSearchParams(filter)}`);
    return { data, total: data.length };
  },
  getOne: async (resource, { id }) => ({ data: await call("GET", `${resource}/${id}/`) }),
  create: async (resource, { data }) => ({ data: await call("POST", `${resource}/`, data) }),
  update: async (resource, { id, data }) => ({ data: await call("PATCH", `${resource}/${id}/`, data) }),
  async delete(resource, { id, previousData }) {
    await call("DELETE", `${resource}/${id}/`);
    return { data: previousData };
  },
};

function resource(name, fields) {
  const form = <SimpleForm>{fields.map((field) => <TextInput key={field} source={field} />)}</SimpleForm>;
  const list = (
    <List filters={[<SearchInput source="search" alwaysOn />]} pagination={false}>
      <Datagrid bulkActionButtons={false}>
        {fields.map((field) => <TextField key={field} source={field} />)}
      </Datagrid>
    </List>
  );
  return (
    <Resource
      name={name}
      list={list}
      create={<Create>{form}</Create>}
      edit={<Edit mutationMode="pessimistic">{form}</Edit>}
    />
  );
}

createRoot(document.getElementById("root")).render(
  <Admin authProvider={authProvider} dataProvider={dataProvider} requireAuth disableTelemetry>
    {resource("tickets", ["title", "details"])}
    {resource("users", ["username", "email"])}
  </Admin>,
);
